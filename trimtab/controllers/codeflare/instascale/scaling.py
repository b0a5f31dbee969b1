"""The one key that scales: release what is no longer needed, then add what is."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from trimtab import ApiError, Conflict, Context, Key, Ledger, Node, Requeue, TrimtabError
from trimtab.controllers.codeflare.children import REFUSALS
from trimtab.controllers.codeflare.controller import wrappers
from trimtab.controllers.codeflare.instascale.budget import Budget, Reservation, Reservations
from trimtab.controllers.codeflare.instascale.machine_sets import MachineSets
from trimtab.controllers.codeflare.instascale.ocm import OcmError
from trimtab.controllers.codeflare.instascale.pools import Pools
from trimtab.controllers.codeflare.instascale.requests import MachineOwner, Provider, request_of
from trimtab.controllers.codeflare.keys import FINALIZER, INSTANCE_TYPES
from trimtab.controllers.codeflare.ledger import MACHINES, open_ledger
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.queueing.decision import decide
from trimtab.controllers.codeflare.queueing.snapshot import Observation
from trimtab.controllers.codeflare.settings import CodeFlareSettings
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
    reservations = ledger.read(Reservations).entries
    needy = _short_of_capacity(ctx) if settings.instascale.enabled else []
    if not (holders or needy or reservations):
        return None

    waiting = [*needy, *(each for each in holders if each.ended or each.terminating)]
    with ctx.warn_on_error(waiting, "ScalingFailed", errors=OcmError):
        scaler = _Scaler(ledger, holders, ctx)
    for owner in _departed(reservations, holders, ctx):
        scaler.release(owner)
    for wrapper in holders:
        with scaler.isolating(wrapper):
            scaler.maintain(wrapper)
    for wrapper in needy:
        with scaler.isolating(wrapper):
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
    observation = Observation.take(
        ctx.list(AppWrapper, settings.selector), [], ctx, ctx.now.timestamp()
    )
    return [
        refused[each.waiter.key]
        for each in decide(observation.snapshot, settings.mcad).results
        if each.waiter.key in refused and each.shortage and each.shortage.of == "capacity"
    ]


def _departed(
    reservations: Iterable[Reservation], holders: Sequence[AppWrapper], ctx: Context
) -> list[MachineOwner]:
    """Those whose finalizer someone removed, and that are gone or have ended."""
    known = {wrapper.uid for wrapper in holders}

    def has_left(owner: MachineOwner) -> bool:
        live = ctx.get(AppWrapper, owner.name, namespace=owner.namespace, live=True)
        return live is None or live.uid != owner.uid or live.ended

    return [e.owner for e in reservations if e.owner.uid not in known and has_left(e.owner)]


class _Scaler:
    def __init__(self, ledger: Ledger, holders: Sequence[AppWrapper], ctx: Context):
        settings = ctx.settings(CodeFlareSettings)
        self._ctx, self._settings = ctx, settings.instascale
        self._provider: Provider = (
            Pools(ctx) if settings.ocm_secret else MachineSets(self._settings, ctx)
        )
        limit = self._settings.max_scaleout_allowed
        self._budget = Budget(limit, ledger, self._provider, map(MachineOwner.of, holders))
        self.errors: list[TrimtabError] = []

    @contextmanager
    def isolating(self, wrapper: AppWrapper) -> Iterator[None]:
        """One wrapper's failure is told to it, and does not hold up the others."""
        try:
            yield
        except Conflict:
            raise
        except (ApiError, OcmError) as error:
            self._ctx.event(wrapper, "ScalingFailed", str(error), warning=True)
            self.errors.append(error)

    def release(self, owner: MachineOwner) -> None:
        if not self._budget.namesake_of(owner):
            self._provider.resize(owner, {})
        self._budget.forget(owner)

    def maintain(self, wrapper: AppWrapper) -> None:
        owner = MachineOwner.of(wrapper)
        if wrapper.ended or wrapper.terminating:
            self.release(owner)
            self._ctx.remove_finalizer(wrapper, FINALIZER)
        elif not self._budget.namesake_of(owner):
            self._provider.label_nodes(owner)

    def grow(self, wrapper: AppWrapper) -> None:
        owner, request = MachineOwner.of(wrapper), request_of(wrapper)
        wanted = {each: count for each, count in request.items() if self._provider.offers(each)}
        if unknown := ", ".join(sorted(request.keys() - wanted.keys())):
            self._decline(wrapper, f"no MachineSet has the instance type {unknown}")
        if wanted == self._provider.held_by(owner) or self._ctx.shared(f"refused:{wrapper.uid}"):
            return
        if rejection := self._budget.rejection(owner, wanted):
            self._decline(wrapper, rejection)
            return
        self._ctx.add_finalizer(wrapper, FINALIZER)
        self._budget.reserve(owner, wanted)
        try:
            self._provider.resize(owner, wanted)
        except (ApiError, OcmError) as error:
            if error.status not in REFUSALS:
                raise
            # These machines will not come, so others may have their share of the limit.
            self._ctx.share(f"refused:{wrapper.uid}", True, seconds=self._settings.poll_every)
            self._budget.reserve(owner, self._provider.held_by(owner))
            self._ctx.event(wrapper, "ScalingFailed", str(error), warning=True)

    def _decline(self, wrapper: AppWrapper, why: str) -> None:
        note = f"No machines are added: {why}"
        self._ctx.event(wrapper, "NotScaled", note, warning=True, once_per=3600, topic=why)


@wrappers.watch(AppWrapper)
def machine_owner_changed(wrapper: AppWrapper) -> Iterator[Key]:
    if INSTANCE_TYPES in wrapper.labels or FINALIZER in wrapper.finalizers:
        yield wrappers.key_of(scale)


@wrappers.watch(Node, changes=lambda node: None)
def node_came(node: Node) -> Iterator[Key]:
    yield wrappers.key_of(scale)
