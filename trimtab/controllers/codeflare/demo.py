"""What `trimtab dev` runs: a Job of two pods, once there is room for both."""

from trimtab.controllers.codeflare.models import AppWrapper

_REQUESTS = {"cpu": "500m", "memory": "128Mi"}
_CONTAINER = {
    "name": "main",
    "image": "busybox",
    "command": ["sleep", "2"],
    "resources": {"requests": _REQUESTS},
}
_POD = {"spec": {"restartPolicy": "Never", "containers": [_CONTAINER]}}
_ITEM = {
    "completionstatus": "Complete",
    "custompodresources": [{"replicas": 2, "requests": _REQUESTS}],
    "generictemplate": {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "wrapped-demo"},
        "spec": {"parallelism": 2, "completions": 2, "template": _POD},
    },
}

DEMO = AppWrapper.from_json(
    {"metadata": {"name": "wrapped-demo"}, "spec": {"resources": {"GenericItems": [_ITEM]}}}
)
