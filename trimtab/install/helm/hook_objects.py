"""The Job that Helm runs before it changes a release, and that Job's rights."""

from collections.abc import Sequence

from trimtab.config.setup import Setup
from trimtab.install.labels import labels_of, metadata_of, name_of
from trimtab.install.rbac import account, granted
from trimtab.kube.builtin import CustomResourceDefinition, Job
from trimtab.kube.codec import JSON, clone
from trimtab.spec.permissions import Permission

HOOK = "helm-hook"
"""The name of its objects, and its key among the roles' values."""
_HOUR = 3600
_OF_A_CONTAINER = ("image", "resources", "securityContext", "terminationMessagePolicy")


def hook_objects(setup: Setup, fleet: Sequence[JSON]) -> list[JSON]:
    """The templates add the ConfigMap, and copy the Job for each of Helm's events."""
    config = setup.config
    rights = [Permission(CustomResourceDefinition, "get", "list")]
    if names := sorted(setup.versions):
        rights.append(Permission(CustomResourceDefinition, "patch", names=names))
        rights += (Permission(each.stored, "list") for each in setup.versions.values())
    job = Job(
        metadata=metadata_of(config, HOOK) | {"labels": labels_of(config, HOOK)},
        spec={
            "backoffLimit": 0,
            "activeDeadlineSeconds": _HOUR,
            "ttlSecondsAfterFinished": _HOUR,
        },
    ).to_json()
    template = {"metadata": {"labels": labels_of(config, HOOK)}, "spec": _pod(setup, fleet)}
    access = (account(config, HOOK, token=True), *granted(config, HOOK, "", rights))
    return [*(e.to_json() for e in access), job | {"spec": job["spec"] | {"template": template}}]


def _pod(setup: Setup, fleet: Sequence[JSON]) -> JSON:
    """Beat's, which loads every controller and mounts no Secret."""
    ours = name_of(setup.config, HOOK)
    wanted = ("Deployment", name_of(setup.config, "beat"))
    beat = next(each for each in fleet if (each["kind"], each["metadata"]["name"]) == wanted)
    pod = clone(beat["spec"]["template"]["spec"])
    (role,) = pod["containers"]
    container = {
        "name": HOOK,
        **{key: role[key] for key in (*_OF_A_CONTAINER, "volumeMounts")},
        "command": ["python", "-P", "-m", "trimtab.install.helm"],
        "env": [each for each in role["env"] if not each["name"].startswith("TRIMTAB_REDIS")],
    }
    for volume in (each for each in pod["volumes"] if "configMap" in each):
        volume["configMap"]["name"] = ours
    return {
        "serviceAccountName": ours,
        "restartPolicy": "Never",
        **{key: pod[key] for key in ("enableServiceLinks", "securityContext", "volumes")},
        "containers": [container],
    }
