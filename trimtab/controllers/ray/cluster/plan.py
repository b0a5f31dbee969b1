"""What one pass does to a cluster's pods. All pure."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from trimtab import Pod, canonical
from trimtab.controllers.ray import keys, migration
from trimtab.controllers.ray.cluster.health import is_dead, is_head
from trimtab.controllers.ray.cluster.scaling import NewWorker, scale
from trimtab.controllers.ray.cluster.status import is_provisioned, is_stopped
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.pods.build import head_pod, recreate_stamp, worker_pod
from trimtab.controllers.ray.settings import Gate, RaySettings
from trimtab.kinds import Container, ResourceRequirements


@dataclass
class Plan:
    clear: Sequence[Pod] = ()
    """All of the cluster's pods, if all must go."""
    restamp: list[tuple[Pod, dict[str, str]]] = field(default_factory=list)
    """Pods that fit the spec, each with the annotations that will say so."""
    delete_heads: list[Pod] = field(default_factory=list)
    delete_workers: list[Pod] = field(default_factory=list)
    create_head: bool = False
    create_workers: list[NewWorker] = field(default_factory=list)
    rival_heads: Sequence[Pod] = ()
    """Only their owner can tell which one holds the cluster's state."""


def decide(cluster: RayCluster, pods: Sequence[Pod], settings: RaySettings) -> Plan:
    if is_stopped(cluster, with_conditions=settings.has(Gate.STATUS_CONDITIONS)):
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
        if any(_is_ours(pod) or migration.predates_an_edit(pod, cluster) for pod in differing):
            return Plan(clear=pods)
        plan.restamp += ((pod, stamp) for pod in differing)
    if settings.forced_upgrade:
        upgrade = _forced_upgrade(cluster, pods, settings)
        if upgrade.delete_heads or upgrade.delete_workers:
            return upgrade
        plan.restamp += upgrade.restamp

    plan.delete_heads = [pod for pod in living if is_dead(pod)]
    plan.create_head = not heads and _may_start_head(cluster, settings)
    surplus = not cluster.spec.autoscaled or settings.delete_surplus_under_autoscaler
    indexed = settings.has(Gate.MULTI_HOST_INDEXING)
    for group in cluster.spec.worker_group_specs:
        members = _members(pods, group.group_name)
        delete, create = scale(cluster, group, members, delete_surplus=surplus, indexed=indexed)
        plan.delete_workers += delete
        plan.create_workers += create
    return plan


def suspended_workers(cluster: RayCluster, pods: Sequence[Pod]) -> list[Pod]:
    groups = (each for each in cluster.spec.worker_group_specs if each.suspend)
    return [pod for group in groups for pod in _members(pods, group.group_name)]


def _is_ours(head: Pod) -> bool:
    return head.annotations.get(keys.STAMPED_BY) == keys.VERSION


def _may_start_head(cluster: RayCluster, settings: RaySettings) -> bool:
    forbidden = keys.is_on(cluster.annotations, keys.NO_HEAD_RESTART)
    with_conditions = settings.has(Gate.STATUS_CONDITIONS)
    return not (forbidden and is_provisioned(cluster, with_conditions=with_conditions))


def _members(pods: Sequence[Pod], group: str) -> list[Pod]:
    return [pod for pod in pods if not is_head(pod) and pod.labels.get(keys.GROUP) == group]


def _forced_upgrade(cluster: RayCluster, pods: Sequence[Pod], settings: RaySettings) -> Plan:
    """One group at a time, the head's first."""
    living, plan = [pod for pod in pods if not pod.terminating], Plan()
    groups = [(list(filter(is_head, living)), head_pod(cluster, settings), plan.delete_heads)]
    groups += (
        (
            _members(living, each.group_name),
            worker_pod(cluster, each, {}, settings),
            plan.delete_workers,
        )
        for each in cluster.spec.worker_group_specs
    )
    for members, wanted, outdated in groups:
        stamp = {keys.CONTAINERS_DIGEST: wanted.annotations[keys.CONTAINERS_DIGEST]}
        former = migration.former_digest(wanted)
        for pod in members:
            if pod.annotations.get(keys.CONTAINERS_DIGEST) == former:
                plan.restamp.append((pod, stamp))
            elif pod.phase == "Running" and _is_outdated(pod, wanted):
                outdated.append(pod)
        if outdated:
            break
    return plan


def _is_outdated(pod: Pod, wanted: Pod) -> bool:
    """Admission may change a pod, so where we can, we compare with what was asked for."""
    if asked := pod.annotations.get(keys.CONTAINERS_DIGEST):
        return asked != wanted.annotations[keys.CONTAINERS_DIGEST]
    present = {each["name"]: each for each in pod.spec["containers"]}
    return not all(_fits(present.get(each["name"]), each) for each in wanted.spec["containers"])


def _fits(container: Container | None, wanted: Container) -> bool:
    if container is None or container.get("image") != wanted.get("image"):
        return False
    asked = canonical(wanted.get("resources"), ResourceRequirements)
    given = canonical(container.get("resources"), ResourceRequirements)
    return all(
        asked.get(side, {}).items() <= given.get(side, {}).items()
        for side in ("requests", "limits")
    )
