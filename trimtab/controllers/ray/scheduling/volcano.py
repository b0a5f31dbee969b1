"""Volcano, which reads a PodGroup. A job's group covers its cluster and its submitter."""

import re
from collections.abc import Iterator

from trimtab import JSON, Fault, Resource, View
from trimtab.controllers.ray import keys, names
from trimtab.controllers.ray.scheduling.scheduler import Gang, Scheduler, assigned
from trimtab.kinds import PodTemplateSpec

_FIELD_OF_LABEL = {
    "volcano.sh/queue-name": "queue",
    "ray.io/priority-class-name": "priorityClassName",
}
_TOPOLOGY_MODE = "volcano.sh/network-topology-mode"
_HIGHEST_TIER = "volcano.sh/network-topology-highest-tier-allowed"


class PodGroup(View, group="scheduling.volcano.sh", version="v1beta1"):
    pass


class Volcano(Scheduler):
    group_kind = PodGroup

    def enrolled(self, pod: PodTemplateSpec, gang: Gang, task: str) -> PodTemplateSpec:
        if gang.spec is None:  # It would wait for a PodGroup that nobody makes.
            return pod
        marks = {"scheduling.k8s.io/group-name": _name(gang.owner), "volcano.sh/task-spec": task}
        return assigned(
            pod, "volcano", gang.labels({each: each for each in _FIELD_OF_LABEL}), marks
        )

    def pod_group(self, gang: Gang) -> PodGroup | None:
        owner = gang.owner
        if _is_of_job(owner):
            return None
        return PodGroup(
            metadata={"name": _name(owner), "annotations": names.inherited(owner.annotations)},
            spec=gang.size() | gang.labels(_FIELD_OF_LABEL) | _topology(owner),
        )

    def faults(self, obj: Resource) -> Iterator[Fault]:
        if _TOPOLOGY_MODE not in obj.labels:
            return
        if obj.labels[_TOPOLOGY_MODE] not in ("", "hard", "soft"):
            yield Fault(f"metadata.labels.{_TOPOLOGY_MODE}", "must be hard or soft")
        if _HIGHEST_TIER in obj.labels and _tier(obj) is None:
            yield Fault(f"metadata.labels.{_HIGHEST_TIER}", "must be a whole number")


def _topology(owner: Resource) -> JSON:
    if _TOPOLOGY_MODE not in owner.labels:
        return {}
    fields = {"mode": owner.labels[_TOPOLOGY_MODE] or None, "highestTierAllowed": _tier(owner)}
    return {"networkTopology": {name: each for name, each in fields.items() if each is not None}}


def _tier(owner: Resource) -> int | None:
    text = owner.labels.get(_HIGHEST_TIER, "")
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else None


def _is_of_job(owner: Resource) -> bool:
    return owner.kind.name == "RayCluster" and owner.labels.get(keys.ORIGIN_KIND) == "RayJob"


def _name(owner: Resource) -> str:
    of_job = owner.labels.get(keys.ORIGIN_KIND) == "RayJob" and owner.labels.get(keys.ORIGIN_NAME)
    return f"ray-{of_job or owner.name}-pg"
