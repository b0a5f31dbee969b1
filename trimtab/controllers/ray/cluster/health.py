"""How a Ray pod is doing."""

from trimtab import Pod
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.pods.tls import is_secured
from trimtab.kinds import ContainerStatus, PodCondition


def is_head(pod: Pod) -> bool:
    return pod.labels.get(keys.NODE_TYPE) == keys.HEAD


def is_dead(pod: Pod) -> bool:
    """Ray has exited, and the kubelet will not start it again. Sidecars may still run."""
    if pod.finished:
        return True
    if pod.phase != "Running" or pod.spec.get("restartPolicy") != "Never":
        return False
    ray = pod.spec["containers"][0]["name"]
    return any(each["name"] == ray and "terminated" in each["state"] for each in _containers(pod))


def readiness(pod: Pod) -> PodCondition:
    conditions = pod.status.get("conditions", [])
    return next((each for each in conditions if each["type"] == "Ready"), PodCondition())


def is_ready(pod: Pod) -> bool:
    return pod.phase == "Running" and readiness(pod).get("status") == "True"


def why_not_ready(pod: Pod) -> tuple[str, str]:
    """A container's own reason, such as `ImagePullBackOff`, says more than the pod's."""
    ready = readiness(pod)
    states = (
        each["state"].get("waiting") or each["state"].get("terminated") or {}
        for each in _containers(pod)
    )
    detail = next((state for state in states if state.get("reason")), ready)
    return detail.get("reason") or "Unknown", detail.get("message") or ready.get("message", "")


def what_matters(pod: Pod) -> object:
    """Of all that changes while a pod starts, what a reconcile reads."""
    health = pod.phase, is_dead(pod), is_ready(pod)
    if not is_head(pod):
        return pod.labels, health, is_secured(pod) and pod.status.get("podIP")
    return pod.labels, health, pod.annotations, pod.status.get("podIP"), why_not_ready(pod)


def _containers(pod: Pod) -> list[ContainerStatus]:
    return [{"state": {}, **each} for each in pod.status.get("containerStatuses", [])]
