"""Machines from MachineSets: more replicas of one that exists, or a copy of it."""

from collections.abc import Iterator
from functools import cached_property

from trimtab import Context, Node
from trimtab.controllers.codeflare.instascale import shares
from trimtab.controllers.codeflare.instascale.requests import MachineOwner, Machines
from trimtab.controllers.codeflare.instascale.shares import OWNER
from trimtab.controllers.codeflare.kinds import DELETE_FIRST, SET_NAME, Machine, MachineSet
from trimtab.controllers.codeflare.settings import InstaScale


class MachineSets:
    """What is held is found under either strategy, so that the setting can change at any time."""

    def __init__(self, settings: InstaScale, ctx: Context) -> None:
        self._settings, self._ctx = settings, ctx
        listed = ctx.list(MachineSet, namespace=settings.machine_namespace)
        self._sets = {each.key: each for each in listed if not each.terminating}

    def offers(self, instance_type: str) -> bool:
        return self._original(instance_type) is not None

    def held_by(self, owner: MachineOwner) -> Machines:
        return {each.instance_type: shares.share_of(owner, each) for each in self._of(owner)}

    def resize(self, owner: MachineOwner, wanted: Machines) -> None:
        held = self._of(owner)
        for machine_set in held:
            self._set_share(owner, machine_set, wanted.get(machine_set.instance_type, 0))
        for instance_type in sorted(wanted.keys() - {each.instance_type for each in held}):
            original = self._original(instance_type)
            if original and self._settings.machine_sets_strategy == "duplicate":
                copy = shares.copy_for(owner, original, wanted[instance_type])
                self._sets[copy.key] = self._ctx.create(copy, owned=False)
            elif original:
                self._set_share(owner, original, wanted[instance_type])

    def label_nodes(self, owner: MachineOwner) -> None:
        for machine_set in self._of(owner):
            theirs = shares.machines_of(owner, machine_set, self._machines_in(machine_set))
            for machine in theirs:
                if machine.phase == "Running" and DELETE_FIRST not in machine.annotations:
                    self._claim(machine, owner, {})
                    node = self._ctx.get(Node, machine.node_name) if machine.node_name else None
                    if node and not owner.node_labels.items() <= node.labels.items():
                        self._ctx.patch(node, {"metadata": {"labels": owner.node_labels}})

    def _set_share(self, owner: MachineOwner, machine_set: MachineSet, count: int) -> None:
        if count == shares.share_of(owner, machine_set) and count:
            return
        if shares.is_copy(machine_set) and not count:
            self._ctx.delete(machine_set)
            del self._sets[machine_set.key]
            return
        machines = list(self._machines_in(machine_set))
        for surplus in shares.machines_of(owner, machine_set, machines)[count:]:
            self._claim(surplus, owner, {DELETE_FIRST: "true"})
        changes = shares.resized(owner, machine_set, count, machines)
        self._sets[machine_set.key] = self._ctx.patch(machine_set, changes)

    def _claim(self, machine: Machine, owner: MachineOwner, annotations: dict[str, str]) -> None:
        metadata = {"labels": {owner.mark: owner.mark, OWNER: owner.mark}}
        metadata |= {"annotations": annotations} if annotations else {}
        self._machines[machine.uid] = self._ctx.patch(machine, {"metadata": metadata})

    def _of(self, owner: MachineOwner) -> list[MachineSet]:
        return [each for each in self._sets.values() if shares.serves(each, owner)]

    def _original(self, instance_type: str) -> MachineSet | None:
        originals = (each for each in self._sets.values() if not shares.is_copy(each))
        return next((each for each in originals if each.instance_type == instance_type), None)

    @cached_property
    def _machines(self) -> dict[str, Machine]:
        listed = self._ctx.list(Machine, namespace=self._settings.machine_namespace)
        return {each.uid: each for each in listed if not each.terminating}

    def _machines_in(self, machine_set: MachineSet) -> Iterator[Machine]:
        for machine in self._machines.values():
            if (machine.namespace, machine.labels.get(SET_NAME)) == machine_set.key:
                yield machine
