"""An owner's share of a MachineSet: how it is recorded, and which machines it is. All pure."""

from collections.abc import Iterable

from trimtab import JSON, merged
from trimtab.controllers.codeflare.instascale.requests import MachineOwner, shortened
from trimtab.controllers.codeflare.kinds import DELETE_FIRST, SET_NAME, Machine, MachineSet

_PREFIX = "instascale.codeflare.dev-"
OWNER = f"{_PREFIX}aw"
"""On a copied MachineSet, and on each Machine that an owner has claimed."""


def _share_key(owner: MachineOwner) -> str:
    """As a label, it holds the count. As an annotation, the machines that were there before."""
    return shortened(f"{_PREFIX}{owner.name}-{owner.namespace}")


def is_copy(machine_set: MachineSet) -> bool:
    return OWNER in machine_set.labels


def serves(machine_set: MachineSet, owner: MachineOwner) -> bool:
    return machine_set.labels.get(OWNER) == owner.mark or _share_key(owner) in machine_set.labels


def share_of(owner: MachineOwner, machine_set: MachineSet) -> int:
    if is_copy(machine_set):
        return machine_set.replicas
    count = machine_set.labels.get(_share_key(owner), "")
    return int(count) if count.isdigit() else 0


def machines_of(
    owner: MachineOwner, machine_set: MachineSet, machines: Iterable[Machine]
) -> list[Machine]:
    """Those that it has claimed, then new ones that nobody has. The last are the first to go."""
    before = "" if is_copy(machine_set) else machine_set.annotations.get(_share_key(owner))

    def is_claimed(machine: Machine) -> bool:
        return machine.labels.get(owner.mark) == owner.mark

    def is_new(machine: Machine) -> bool:
        return before is not None and machine.name not in before.split(",")

    theirs = [m for m in machines if is_claimed(m) or (is_new(m) and OWNER not in m.labels)]
    theirs.sort(key=lambda m: (not is_claimed(m), m.phase != "Running", m.created_at, m.name))
    within_share = theirs[: share_of(owner, machine_set)]
    return sorted(within_share, key=lambda machine: DELETE_FIRST in machine.annotations)


def resized(
    owner: MachineOwner, machine_set: MachineSet, count: int, machines: Iterable[Machine]
) -> JSON:
    """One patch, so that the replicas and the record of whose they are never disagree."""
    if is_copy(machine_set):
        return {"spec": {"replicas": count}}
    key = _share_key(owner)
    before = machine_set.annotations.get(key, ",".join(each.name for each in machines))
    return {
        "metadata": {
            "labels": {key: str(count) if count else None},
            "annotations": {key: before if count else None},
        },
        "spec": {"replicas": max(machine_set.replicas + count - share_of(owner, machine_set), 0)},
    }


def copy_for(owner: MachineOwner, original: MachineSet, count: int) -> MachineSet:
    name = shortened(f"{owner.name}-{owner.namespace}-{original.instance_type.lower()}")
    selected = {SET_NAME: name, owner.name: owner.name}
    taints = original.spec["template"]["spec"].get("taints") or []
    machine = {
        "metadata": {"labels": owner.node_labels},
        "taints": [*taints, {"key": owner.name, "value": "value1", "effect": "PreferNoSchedule"}],
    }
    changes = {
        "replicas": count,
        "selector": {"matchLabels": selected},
        "template": {"metadata": {"labels": selected}, "spec": machine},
    }
    labels = {key: value for key, value in original.labels.items() if not key.startswith(_PREFIX)}
    return MachineSet(
        metadata={
            "name": name,
            "namespace": original.namespace,
            "labels": labels | {OWNER: owner.mark},
        },
        spec=merged(original.spec, changes),
    )
