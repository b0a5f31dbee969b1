"""What all our Deployments share: restricted pods, and rollouts that keep their capacity."""

from trimtab.config.schema import Config
from trimtab.install.labels import labels_of, metadata_of, name_of
from trimtab.kube.builtin import Deployment, DeploymentSpec, PodSpec
from trimtab.kube.codec import JSON
from trimtab.kube.merge_patch import merged

LOCKED_DOWN = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
}


def deployment(config: Config, part: str, user: int, spec: JSON) -> Deployment:
    """`spec` is merged over the common one."""
    labels = labels_of(config, part)
    pod: PodSpec = {
        "serviceAccountName": name_of(config, part),
        # Their variables would start with TRIMTAB_, as our settings do.
        "enableServiceLinks": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": user,
            "runAsGroup": user,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "topologySpreadConstraints": [
            {
                "topologyKey": "kubernetes.io/hostname",
                "maxSkew": 1,
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": labels},
            }
        ],
    }
    common: DeploymentSpec = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    return Deployment(
        metadata=metadata_of(config, part) | {"labels": labels}, spec=merged(common, spec)
    )


def from_secret(variable: str, secret: str, key: str, *, optional: bool = False) -> JSON:
    source = {"name": secret, "key": key, **({"optional": True} if optional else {})}
    return {"name": variable, "valueFrom": {"secretKeyRef": source}}
