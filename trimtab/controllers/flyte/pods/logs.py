"""Where Flyte's console finds a task's logs."""

from collections.abc import Sequence
from datetime import datetime

from flyteidl2.core.execution_pb2 import ContainerContext, LogContext, PodLogContext

from trimtab import Pod
from trimtab.controllers.flyte.encoding import timestamp
from trimtab.kinds import ContainerStatus

MAX_LOGGED_PODS = 100


def log_context(pods: Sequence[Pod], primary: str) -> LogContext | None:
    """The first pod is the primary one."""
    if not pods:
        return None
    return LogContext(primary_pod_name=pods[0].name, pods=[_of_pod(each, primary) for each in pods])


def _of_pod(pod: Pod, primary: str) -> PodLogContext:
    return PodLogContext(
        namespace=pod.namespace,
        pod_name=pod.name,
        primary_container_name=primary or pod.spec["containers"][0]["name"],
        containers=map(_of_container, pod.status.get("containerStatuses", [])),
        init_containers=map(_of_container, pod.status.get("initContainerStatuses", [])),
    )


def _of_container(status: ContainerStatus) -> ContainerContext:
    state = status.get("state", {})
    ended = state.get("terminated", {})
    start, end = (state.get("running") or ended).get("startedAt"), ended.get("finishedAt")
    process = ContainerContext.ProcessContext(
        container_start_time=timestamp(datetime.fromisoformat(start)) if start else None,
        container_end_time=timestamp(datetime.fromisoformat(end)) if end else None,
    )
    return ContainerContext(container_name=status["name"], process=process)
