"""What one pass does to a cluster's pods. All pure."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from trimtab import JSON, Pod, same_meaning
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster.health import is_dead, is_head
from trimtab.controllers.ray.cluster.scaling import Opening, scale
from trimtab.controllers.ray.cluster.status import PROVISIONED, SUSPENDED, SUSPENDING
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.pods.build import head_pod, recreate_stamp, worker_pod
from trimtab.controllers.ray.settings import RaySettings


@dataclass
class Plan:
    clear: Sequence[Pod] = ()
    """All of the cluster's pods, if all must go."""
    restamp: Sequence[Pod] = ()
    delete_heads: Sequence[Pod] = ()
    delete_workers: list[Pod] = field(default_factory=list)
    create_head: bool = False
    create_workers: list[Opening] = field(default_factory=list)
    rival_heads: Sequence[Pod] = ()
    """Only their owner can tell which one holds the cluster's state."""


def decide(cluster: RayCluster, pods: Sequence[Pod], settings: RaySettings) -> Plan:
    if cluster.status.holds(SUSPENDING) or cluster.status.holds(SUSPENDED):
        return Plan(clear=pods)
    if cluster.spec.suspend:
        return Plan()  # The status goes first, so that a teardown that has begun will finish.

    heads = [pod for pod in pods if is_head(pod)]
    if len(living := [pod for pod in heads if not pod.terminating]) > 1:
        return Plan(rival_heads=living)
    plan = Plan()
    if cluster.spec.upgrade_strategy.type == "Recreate":
        stamp = recreate_stamp(cluster)
        differing = [pod for pod in heads if not stamp.items() <= pod.annotations.items()]
        if any(pod.annotations.get(keys.STAMPED_BY) == keys.VERSION for pod in differing):
            return Plan(clear=pods)
        plan.restamp = differing
    if settings.forced_upgrade and (upgrade := _forced_upgrade(cluster, pods, settings)):
        return upgrade

    plan.delete_heads = [pod for pod in living if is_dead(pod)]
    plan.create_head = not heads and _may_start_head(cluster)
    surplus = not cluster.spec.autoscaled or settings.delete_surplus_under_autoscaler
    for group in cluster.spec.worker_group_specs:
        members = _members(pods, group.group_name)
        delete, create = scale(cluster, group, members, delete_surplus=surplus)
        plan.delete_workers += delete
        plan.create_workers += create
    return plan


def _may_start_head(cluster: RayCluster) -> bool:
    forbidden = keys.is_on(cluster.annotations, keys.NO_HEAD_RESTART)
    return not (forbidden and cluster.status.holds(PROVISIONED))


def _members(pods: Sequence[Pod], group: str) -> list[Pod]:
    return [pod for pod in pods if not is_head(pod) and pod.labels.get(keys.GROUP) == group]


def _forced_upgrade(cluster: RayCluster, pods: Sequence[Pod], settings: RaySettings) -> Plan | None:
    running = [pod for pod in pods if pod.phase == "Running" and not pod.terminating]
    head = head_pod(cluster, settings)
    if outdated := [pod for pod in running if is_head(pod) and _is_outdated(pod, head)]:
        return Plan(delete_heads=outdated)
    for group in cluster.spec.worker_group_specs:
        worker = worker_pod(cluster, group, {}, settings)
        if outdated := [p for p in _members(running, group.group_name) if _is_outdated(p, worker)]:
            return Plan(delete_workers=outdated)
    return None


def _is_outdated(pod: Pod, wanted: Pod) -> bool:
    """Admission may change a pod, so where we can, we compare with what was asked for."""
    if asked := pod.annotations.get(keys.CONTAINERS_DIGEST):
        return asked != wanted.annotations[keys.CONTAINERS_DIGEST]
    present = {each["name"]: each for each in pod.spec["containers"]}
    return not all(_fits(present.get(each["name"]), each) for each in wanted.spec["containers"])


def _fits(container: JSON | None, wanted: JSON) -> bool:
    if container is None or container.get("image") != wanted.get("image"):
        return False
    for side in ("requests", "limits"):
        asked = wanted.get("resources", {}).get(side, {})
        given = container.get("resources", {}).get(side, {})
        if not same_meaning({side: asked}, {side: {name: given.get(name) for name in asked}}):
            return False
    return True
