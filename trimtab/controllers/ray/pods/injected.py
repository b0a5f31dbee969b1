"""The containers that run beside Ray's: the autoscaler, and a worker's wait for the head."""

from trimtab import as_json, merged
from trimtab.controllers.ray.models.cluster import Group, RayCluster
from trimtab.controllers.ray.pods.containers import (
    add_missing,
    bash,
    fixed_size,
    from_fields,
    plain,
)
from trimtab.controllers.ray.pods.environment import CLUSTER_FIELDS
from trimtab.controllers.ray.ports import gcs_port
from trimtab.controllers.ray.settings import RaySettings
from trimtab.kinds import Container, EnvVar

AUTOSCALER_COMMAND_VARIABLE = "KUBERAY_GEN_AUTOSCALER_START_CMD"
_AUTOSCALE = (
    "ray kuberay-autoscaler --cluster-name $(RAY_CLUSTER_NAME) "
    "--cluster-namespace $(RAY_CLUSTER_NAMESPACE)"
)
_REPLACED = (
    *("image", "imagePullPolicy", "resources", "securityContext", "command", "args"),
    *("envFrom", "volumeMounts"),
)
_BORROWED = ("image", "imagePullPolicy", "securityContext", "env", "volumeMounts")

# Errors are normal while a head starts, and would only alarm.
_AWAIT_HEAD = """\
until errors=`ray health-check --address {address} 2>&1`; do
  if [ $SECONDS -gt 120 ]; then echo "$errors"; fi
  echo "No answer from the head's GCS after $SECONDS s."
  sleep 5
done
echo "The head's GCS answers."
"""


def autoscaler(
    cluster: RayCluster, auth_variables: list[EnvVar], settings: RaySettings
) -> Container:
    container: Container = {
        "name": "autoscaler",
        "image": cluster.spec.head.ray.image or "",
        "imagePullPolicy": "IfNotPresent",
        "command": bash(settings),
        "args": [_AUTOSCALE],
        "resources": fixed_size("500m", "512Mi"),
        "env": [
            *from_fields(CLUSTER_FIELDS | {"RAY_HEAD_POD_NAME": "metadata.name"}),
            *plain({"KUBERAY_CRD_VER": "v1", AUTOSCALER_COMMAND_VARIABLE: _AUTOSCALE}),
        ],
    }
    options = cluster.spec.autoscaler_options.to_json()
    container["env"] += options.get("env", [])
    add_missing(container["env"], auth_variables)
    replaced: Container = as_json({f: options[f] for f in _REPLACED if options.get(f, []) != []})
    return container | replaced


def wait_for_head(
    cluster: RayCluster,
    group: Group,
    host: str,
    auth_variables: list[EnvVar],
    settings: RaySettings,
) -> Container:
    borrowed = {field: value for field, value in group.ray.to_json().items() if field in _BORROWED}
    own: Container = {
        "name": "wait-gcs-ready",
        "command": bash(settings),
        "args": [_AWAIT_HEAD.format(address=f"{host}:{gcs_port(cluster.spec)}")],
        "resources": fixed_size("200m", "256Mi"),
    }
    container = merged(own, borrowed)
    add_missing(container.setdefault("env", []), auth_variables)
    return container
