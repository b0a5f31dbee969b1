"""A cluster's status, from its pods. All pure."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from trimtab import Condition, Pod, Service, merged, with_condition
from trimtab.controllers.ray.amounts import TPU, Amount, is_gpu, pods_of, total
from trimtab.controllers.ray.cluster.health import is_head, is_ready, why_not_ready
from trimtab.controllers.ray.models.cluster import (
    MAX_INT32,
    ClusterSpec,
    ClusterStatus,
    HeadInfo,
    RayCluster,
)
from trimtab.controllers.ray.status import changed, condition, stamped

HEAD_READY, PROVISIONED, REPLICA_FAILURE = "HeadPodReady", "RayClusterProvisioned", "ReplicaFailure"
SUSPENDING, SUSPENDED = "RayClusterSuspending", "RayClusterSuspended"
_PROVISIONING = "RayClusterPodsProvisioning"


class Failure(NamedTuple):
    """Why a pass stopped early."""

    failed_write: str
    message: str

    @property
    def replica_failure(self) -> str | None:
        if self.failed_write == "DeletePod":
            return "FailedDeleteAllPods"
        return f"Failed{self.failed_write}" if self.failed_write.endswith("Pod") else None


def status_of(
    cluster: RayCluster,
    pods: Sequence[Pod],
    service: Service | None,
    failure: Failure | None,
    now: datetime,
    *,
    with_conditions: bool = True,
) -> ClusterStatus:
    old, spec = cluster.status, cluster.spec
    head = min(filter(is_head, pods), key=lambda pod: pod.terminating, default=None)
    all_up = all(is_ready(pod) and not pod.terminating for pod in pods)
    complete = all_up and head is not None and len(pods) == spec.wanted_workers + 1

    conditions = [each for each in old.conditions if failure or each.type != REPLICA_FAILURE]
    for each in (
        *_replica_failure(old, failure),
        _head_condition(head),
        *_provisioning(old, complete),
        *_suspension(cluster, bool(pods)),
    ):
        conditions = with_condition(conditions, each, now)
    new = changed(old, conditions=conditions, **_sizes(spec, pods), **_addresses(head, service))

    state = old.state
    if not pods and (spec.suspend or (with_conditions and new.holds(SUSPENDED))):
        state = "suspended"
    elif complete and not failure:
        state = "ready"
    if state and state != old.state:
        times = old.state_transition_times | {state: now.replace(microsecond=0)}
        new = changed(new, state=state, state_transition_times=times, reason=None)
    return stamped(new if with_conditions else _without_conditions(new), old, cluster, now)


def while_stopping(
    cluster: RayCluster, pods: Sequence[Pod], now: datetime, *, with_conditions: bool = True
) -> ClusterStatus:
    """Reads nothing of the spec but `suspend`, so that no edit can hold a suspension up."""
    old = cluster.status
    conditions = old.conditions
    for each in _suspension(cluster, bool(pods)):
        conditions = with_condition(conditions, each, now)
    new = changed(old, conditions=conditions)
    if not pods:
        times = old.state_transition_times | {"suspended": now.replace(microsecond=0)}
        new = changed(
            new,
            conditions=with_condition(conditions, _head_condition(None), now),
            state="suspended",
            state_transition_times=times,
            head=changed(old.head, pod_name=None, pod_ip=None),
            available_worker_replicas=None,
            ready_worker_replicas=None,
        )
    return stamped(new if with_conditions else _without_conditions(new), old, cluster, now)


def is_stopped(cluster: RayCluster, *, with_conditions: bool) -> bool:
    """Whether it is to have no pods. A condition makes a teardown that has begun finish."""
    if not with_conditions:
        return bool(cluster.spec.suspend)
    return cluster.status.holds(SUSPENDING) or cluster.status.holds(SUSPENDED)


def is_suspending(cluster: RayCluster, *, with_conditions: bool) -> bool:
    if not with_conditions:
        return bool(cluster.spec.suspend and cluster.status.head.pod_name)
    return cluster.status.holds(SUSPENDING)


def is_provisioned(cluster: RayCluster, *, with_conditions: bool) -> bool:
    """The state stays `ready` until the cluster is suspended."""
    return cluster.status.holds(PROVISIONED) if with_conditions else cluster.status.state == "ready"


def _without_conditions(status: ClusterStatus) -> ClusterStatus:
    return ClusterStatus.model_validate(merged(status.to_json(), {"conditions": None}))


def _replica_failure(old: ClusterStatus, failure: Failure | None) -> Iterator[Condition]:
    known = old.condition(REPLICA_FAILURE)
    # The message names a pod. Were it renewed at each try, each try would cause another.
    if failure and (reason := failure.replica_failure) and not (known and known.reason == reason):
        yield condition(REPLICA_FAILURE, True, reason, failure.message)


def _head_condition(head: Pod | None) -> Condition:
    if head is None:
        return condition(HEAD_READY, False, "HeadPodNotFound", "The cluster has no head pod")
    if is_ready(head):
        return condition(HEAD_READY, True, "HeadPodRunningAndReady")
    return condition(HEAD_READY, False, *why_not_ready(head))


def _provisioning(old: ClusterStatus, complete: bool) -> Iterator[Condition]:
    if old.holds(PROVISIONED) or old.holds(SUSPENDED):
        return
    if complete:
        yield condition(PROVISIONED, True, "AllPodRunningAndReadyFirstTime", "Every pod is ready")
    else:
        yield condition(PROVISIONED, False, _PROVISIONING, "Not every pod has been ready yet")


def _suspension(cluster: RayCluster, has_pods: bool) -> Iterator[Condition]:
    if cluster.status.holds(SUSPENDING):
        suspending, suspended = has_pods, not has_pods
    elif cluster.status.holds(SUSPENDED):
        suspending, suspended = False, cluster.spec.suspend is not False
    else:
        suspending, suspended = bool(cluster.spec.suspend), False
    yield condition(SUSPENDED, suspended, SUSPENDED)
    yield condition(SUSPENDING, suspending, SUSPENDING)
    if suspended:
        yield condition(PROVISIONED, False, _PROVISIONING, "The cluster is suspended")


def _sizes(spec: ClusterSpec, pods: Sequence[Pod]) -> dict[str, object]:
    workers = [pod for pod in pods if not is_head(pod)]
    counts = {
        "desired": spec.wanted_workers,
        "min": sum(group.min_replicas * group.hosts for group in spec.active_groups),
        "max": sum(group.max_replicas * group.hosts for group in spec.active_groups),
        "available": sum(pod.phase == "Running" for pod in workers),
        "ready": sum(map(is_ready, workers)),
    }
    needs = total(pods_of(spec))
    amounts = {
        "cpu": needs.get("cpu", Amount()),
        "memory": needs.get("memory", Amount()),
        "gpu": sum((amount for name, amount in needs.items() if is_gpu(name)), Amount()),
        "tpu": needs.get(TPU, Amount()),
    }
    return {
        **{f"{which}_worker_replicas": min(n, MAX_INT32) or None for which, n in counts.items()},
        **{f"desired_{name}": str(amount) for name, amount in amounts.items()},
    }


def _addresses(head: Pod | None, service: Service | None) -> dict[str, object]:
    pod_ip = head.status.get("podIP") if head else None
    service_ip = service.spec.get("clusterIP") if service else None
    info = HeadInfo(
        pod_name=head.name if head else None,
        pod_ip=pod_ip,
        service_name=service.name if service else None,
        service_ip=pod_ip if service_ip == "None" else service_ip,
    )
    ports = service.spec.get("ports", []) if service else []
    endpoints = {
        port["name"]: str(port.get("nodePort") or port.get("targetPort") or port["port"])
        for port in ports
        if port.get("name")
    }
    return {"head": info, "endpoints": endpoints}
