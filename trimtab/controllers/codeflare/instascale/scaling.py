"""The one key that scales: release what is no longer needed, then add what is."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from trimtab import ApiError, Conflict, Context, Key, Ledger, Node, Requeue, TrimtabError
from trimtab.controllers.codeflare.config import CodeFlareSettings
from trimtab.controllers.codeflare.controller import wrappers
from trimtab.controllers.codeflare.instascale.budget import Budget, Promise
from trimtab.controllers.codeflare.instascale.machine_sets import MachineSets
from trimtab.controllers.codeflare.instascale.ocm import OcmError
from trimtab.controllers.codeflare.instascale.pools import Pools
from trimtab.controllers.codeflare.instascale.requests import Provider, Tenant, request_of
from trimtab.controllers.codeflare.items import REFUSALS
from trimtab.controllers.codeflare.keys import FINALIZER, INSTANCE_TYPES
from trimtab.controllers.codeflare.ledger import MACHINES, Entries, open_ledger
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.queueing.decision import decide
from trimtab.controllers.codeflare.queueing.survey import Survey
from trimtab.controllers.codeflare.status import is_refused


@wrappers.index(AppWrapper)
def wrappers_by_machines(wrapper: AppWrapper) -> Iterator[str]:
    if FINALIZER in wrapper.finalizers:
        yield "held"
    if INSTANCE_TYPES in wrapper.labels and wrapper.waiting and is_refused(wrapper.status):
        yield "wanted"


@wrappers.sweep(every=300)
def scale(ctx: Context) -> Requeue | None:
    """Machines are released even with InstaScale off, or their wrappers could never be deleted."""
    settings = ctx.settings(CodeFlareSettings)
    holders = ctx.find(wrappers_by_machines, "held")
    if not (settings.instascale.enabled or holders):
        return None
    ledger = open_ledger(MACHINES, ctx)
    promises = ledger.read(Entries[Promise]).entries
    needy = _short_of_capacity(ctx) if settings.instascale.enabled else []
    if not (holders or needy or promises):
        return None

    waiting = [*needy, *(each for each in holders if each.ended or each.terminating)]
    with ctx.warn_on_error(waiting, "ScalingFailed", errors=OcmError):
        scaler = _Scaler(ledger, holders, ctx)
    for tenant in _departed(promises, holders, ctx):
        scaler.release(tenant)
    for wrapper in holders:
        with scaler.minding(wrapper):
            scaler.tend(wrapper)
    for wrapper in needy:
        with scaler.minding(wrapper):
            scaler.grow(wrapper)
    if scaler.errors:
        raise scaler.errors[0]
    return Requeue(after=settings.instascale.poll_every)


def _short_of_capacity(ctx: Context) -> list[AppWrapper]:
    """In the order of the queue. Status cannot say, since under quota all refusals read alike."""
    refused = {each.key: each for each in ctx.find(wrappers_by_machines, "wanted")}
    if not refused:
        return []
    settings = ctx.settings(CodeFlareSettings)
    survey = Survey.around(ctx.list(AppWrapper, settings.selector), [], ctx, ctx.now.timestamp())
    return [
        refused[each.waiter.key]
        for each in decide(survey.snapshot, settings.mcad).verdicts
        if each.waiter.key in refused and each.shortage and each.shortage.of == "capacity"
    ]


def _departed(
    promises: Iterable[Promise], holders: Sequence[AppWrapper], ctx: Context
) -> list[Tenant]:
    """Those whose finalizer someone removed, and that are gone or have ended."""
    known = {wrapper.uid for wrapper in holders}

    def has_left(tenant: Tenant) -> bool:
        live = ctx.get(AppWrapper, tenant.name, namespace=tenant.namespace, live=True)
        return live is None or live.uid != tenant.uid or live.ended

    return [e.tenant for e in promises if e.tenant.uid not in known and has_left(e.tenant)]


class _Scaler:
    def __init__(self, ledger: Ledger, holders: Sequence[AppWrapper], ctx: Context):
        settings = ctx.settings(CodeFlareSettings)
        self._ctx, self._settings = ctx, settings.instascale
        self._provider: Provider = (
            Pools(ctx) if settings.ocm_secret else MachineSets(self._settings, ctx)
        )
        limit = self._settings.max_scaleout_allowed
        self._budget = Budget(limit, ledger, self._provider, map(Tenant.of, holders))
        self.errors: list[TrimtabError] = []

    @contextmanager
    def minding(self, wrapper: AppWrapper) -> Iterator[None]:
        """One wrapper's trouble is told to it, and does not hold up the others."""
        try:
            yield
        except Conflict:
            raise
        except (ApiError, OcmError) as error:
            self._ctx.event(wrapper, "ScalingFailed", str(error), warning=True)
            self.errors.append(error)

    def release(self, tenant: Tenant) -> None:
        if not self._budget.namesake_of(tenant):
            self._provider.resize(tenant, {})
        self._budget.forget(tenant)

    def tend(self, wrapper: AppWrapper) -> None:
        tenant = Tenant.of(wrapper)
        if wrapper.ended or wrapper.terminating:
            self.release(tenant)
            self._ctx.remove_finalizer(wrapper, FINALIZER)
        elif not self._budget.namesake_of(tenant):
            self._provider.label_nodes(tenant)

    def grow(self, wrapper: AppWrapper) -> None:
        tenant, request = Tenant.of(wrapper), request_of(wrapper)
        wanted = {each: count for each, count in request.items() if self._provider.offers(each)}
        if unknown := ", ".join(sorted(request.keys() - wanted.keys())):
            self._decline(wrapper, f"no MachineSet has the instance type {unknown}")
        if wanted == self._provider.held_by(tenant) or self._ctx.shared(f"refused:{wrapper.uid}"):
            return
        if objection := self._budget.objection(tenant, wanted):
            self._decline(wrapper, objection)
            return
        self._ctx.add_finalizer(wrapper, FINALIZER)
        self._budget.promise(tenant, wanted)
        try:
            self._provider.resize(tenant, wanted)
        except (ApiError, OcmError) as error:
            if error.status not in REFUSALS:
                raise
            # These machines will not come, so others may have their share of the limit.
            self._ctx.share(f"refused:{wrapper.uid}", True, seconds=self._settings.poll_every)
            self._budget.promise(tenant, self._provider.held_by(tenant))
            self._ctx.event(wrapper, "ScalingFailed", str(error), warning=True)

    def _decline(self, wrapper: AppWrapper, why: str) -> None:
        note = f"No machines are added: {why}"
        self._ctx.event(wrapper, "NotScaled", note, warning=True, once_per=3600, topic=why)


@wrappers.watch(AppWrapper)
def tenant_changed(wrapper: AppWrapper) -> Iterator[Key]:
    if INSTANCE_TYPES in wrapper.labels or FINALIZER in wrapper.finalizers:
        yield wrappers.key_of(scale)


@wrappers.watch(Node, changes=lambda node: None)
def node_came(node: Node) -> Iterator[Key]:
    yield wrappers.key_of(scale)
