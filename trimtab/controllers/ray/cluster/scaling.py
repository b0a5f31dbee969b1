"""Which workers of one group to delete, and which to create. All pure.

A pod that is terminating still fills its place, so a group never has more pods than its target.
It is never counted as surplus, or slow termination would make us delete others as well.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import NamedTuple

from trimtab import Pod
from trimtab.controllers.ray import keys, names
from trimtab.controllers.ray.cluster.health import is_dead, is_ready
from trimtab.controllers.ray.models.cluster import RayCluster, WorkerGroup

MAX_CREATES = 500
"""For one group in one pass. The pass that follows makes more."""


class NewWorker(NamedTuple):
    group: WorkerGroup
    slot: str
    labels: dict[str, str]


@dataclass(frozen=True)
class _Replica:
    """One pod, or the hosts that come and go together."""

    pods: Sequence[Pod]

    @property
    def index(self) -> int:
        first = self.pods[0]
        slot = first.annotations.get(keys.SLOT, "").partition("/")[2].partition("@")[0]
        text = first.labels.get(keys.REPLICA_INDEX, slot)
        return int(text) if text.isdecimal() else -1

    def is_intact(self, size: int, listed: Collection[str]) -> bool:
        going = (pod.terminating or is_dead(pod) or pod.name in listed for pod in self.pods)
        return len(self.pods) == size and not any(going)


def scale(
    cluster: RayCluster,
    group: WorkerGroup,
    pods: Sequence[Pod],
    *,
    delete_surplus: bool,
    indexed: bool = True,
) -> tuple[list[Pod], list[NewWorker]]:
    """Unless `indexed`, pods get no labels for their place, and each comes and goes alone."""
    listed = set(group.scale_strategy.workers_to_delete)
    # An operator that labelled no replicas leaves us only pods to count.
    size = group.hosts if indexed and all(keys.REPLICA_INDEX in pod.labels for pod in pods) else 1
    target = group.wanted_replicas * group.hosts // size
    replicas = _replicas(pods, size)

    staying = _without_twins([each for each in replicas if each.is_intact(size, listed)])
    if delete_surplus:
        staying.sort(key=lambda each: (not all(map(is_ready, each.pods)), each.index))
        del staying[target:]
    kept = {pod.name for each in staying for pod in each.pods}
    delete = [pod for pod in pods if pod.name not in kept and not pod.terminating]

    present = [each for each in replicas if size > 1 or each.pods[0].name not in listed]
    taken = {each.index for each in present}
    free = (index for index in count() if index not in taken)
    missing = min(max(target - len(present), 0), max(MAX_CREATES // size, 1))
    create = [o for at in islice(free, missing) for o in _new_workers(cluster, group, at, size)]
    return delete, create if indexed else [each._replace(labels={}) for each in create]


def _replicas(pods: Sequence[Pod], size: int) -> list[_Replica]:
    """Oldest first."""
    by_name: dict[str, list[Pod]] = {}
    for pod in sorted(pods, key=lambda each: (each.created_at, each.name)):
        name = pod.labels.get(keys.REPLICA_NAME, pod.name) if size > 1 else pod.name
        by_name.setdefault(name, []).append(pod)
    return [_Replica(members) for members in by_name.values()]


def _without_twins(replicas: Sequence[_Replica]) -> list[_Replica]:
    """A worker that stalled past its claim may have filled a place a second time."""
    by_place: dict[object, _Replica] = {}
    for each in replicas:
        first = each.pods[0]
        is_ours = keys.SLOT in first.annotations and each.index >= 0
        place = each.index, first.labels.get(keys.HOST_INDEX) if len(each.pods) == 1 else None
        by_place.setdefault(place if is_ours else first.name, each)
    return list(by_place.values())


def _new_workers(
    cluster: RayCluster, group: WorkerGroup, index: int, size: int
) -> Iterator[NewWorker]:
    # The autoscaler remembers nodes by their pods' names, so under it a name is not used again.
    epoch = f"@{cluster.resource_version}" if cluster.spec.autoscaled else ""
    slot, labels = f"{group.group_name}/{index}{epoch}", {keys.REPLICA_INDEX: str(index)}
    if size == 1:
        yield NewWorker(group, slot, labels)
        return
    labels[keys.REPLICA_NAME] = names.label(names.suffixed(group.group_name, cluster.uid, slot))
    for host in range(size):
        yield NewWorker(group, f"{slot}/{host}", labels | {keys.HOST_INDEX: str(host)})
