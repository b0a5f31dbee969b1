"""Keeps the machines of all wrappers together within `maxScaleoutAllowed`."""

from collections.abc import Iterable

from pydantic import BaseModel, Field

from trimtab import Ledger
from trimtab.controllers.codeflare.instascale.requests import MachineOwner, Machines, Provider
from trimtab.controllers.codeflare.ledger import Entries


class Reservation(BaseModel, frozen=True, populate_by_name=True):
    """It is in the ledger before the machines are asked for, so they count before they show."""

    owner: MachineOwner = Field(alias="tenant")
    machines: int


Reservations = Entries[Reservation]


class Budget:
    def __init__(
        self, limit: int, ledger: Ledger, provider: Provider, owners: Iterable[MachineOwner]
    ) -> None:
        self._limit, self._ledger, self._provider = limit, ledger, provider
        self._owners = {owner.mark: owner for owner in owners}
        reservations = ledger.read(Reservations).entries
        self._reserved = {each.owner: each.machines for each in reservations}

    def namesake_of(self, owner: MachineOwner) -> MachineOwner | None:
        """`a-b` in `c` and `a` in `b-c` mark their machines alike. The first to scale has them."""
        return next((t for t in self._reserved if t.mark == owner.mark and t != owner), None)

    def rejection(self, owner: MachineOwner, wanted: Machines) -> str | None:
        if namesake := self.namesake_of(owner):
            return f"machines marked {owner.mark} belong to {namesake.namespace}/{namesake.name}"
        reserved = self._reserved
        others = self._owners | {each.mark: each for each in reserved}
        taken = sum(
            max(reserved.get(other, 0), sum(self._provider.held_by(other).values()))
            for other in others.values()
            if other.mark != owner.mark
        )
        if taken + (asked := sum(wanted.values())) > self._limit:
            return f"{asked} more beside {taken} would pass maxScaleoutAllowed, {self._limit}"
        return None

    def reserve(self, owner: MachineOwner, machines: Machines) -> None:
        self._commit(self._reserved | {owner: sum(machines.values())})

    def forget(self, owner: MachineOwner) -> None:
        self._commit({each: n for each, n in self._reserved.items() if each != owner})

    def _commit(self, reserved: dict[MachineOwner, int]) -> None:
        if reserved != self._reserved:
            self._reserved = reserved
            entries = [Reservation(owner=each, machines=n) for each, n in reserved.items()]
            self._ledger.commit(Reservations(entries=entries))
