"""Keeps the machines of all wrappers together within `maxScaleoutAllowed`."""

from collections.abc import Iterable

from pydantic import BaseModel

from trimtab import Ledger
from trimtab.controllers.codeflare.instascale.requests import Machines, Provider, Tenant
from trimtab.controllers.codeflare.ledger import Entries


class Promise(BaseModel, frozen=True):
    """It is in the ledger before the machines are asked for, so they count before they show."""

    tenant: Tenant
    machines: int


class Budget:
    def __init__(
        self, limit: int, ledger: Ledger, provider: Provider, tenants: Iterable[Tenant]
    ) -> None:
        self._limit, self._ledger, self._provider = limit, ledger, provider
        self._tenants = {tenant.mark: tenant for tenant in tenants}
        promises = ledger.read(Entries[Promise]).entries
        self._promised = {each.tenant: each.machines for each in promises}

    def namesake_of(self, tenant: Tenant) -> Tenant | None:
        """`a-b` in `c` and `a` in `b-c` mark their machines alike. The first to scale has them."""
        return next((t for t in self._promised if t.mark == tenant.mark and t != tenant), None)

    def objection(self, tenant: Tenant, wanted: Machines) -> str | None:
        if namesake := self.namesake_of(tenant):
            return f"machines marked {tenant.mark} belong to {namesake.namespace}/{namesake.name}"
        promised = self._promised
        others = self._tenants | {each.mark: each for each in promised}
        taken = sum(
            max(promised.get(other, 0), sum(self._provider.held_by(other).values()))
            for other in others.values()
            if other.mark != tenant.mark
        )
        if taken + (asked := sum(wanted.values())) > self._limit:
            return f"{asked} more beside {taken} would pass maxScaleoutAllowed, {self._limit}"
        return None

    def promise(self, tenant: Tenant, machines: Machines) -> None:
        self._commit(self._promised | {tenant: sum(machines.values())})

    def forget(self, tenant: Tenant) -> None:
        self._commit({each: n for each, n in self._promised.items() if each != tenant})

    def _commit(self, promised: dict[Tenant, int]) -> None:
        if promised != self._promised:
            self._promised = promised
            entries = [Promise(tenant=each, machines=n) for each, n in promised.items()]
            self._ledger.commit(Entries[Promise](entries=entries))
