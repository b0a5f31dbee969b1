"""From the cluster's objects to the snapshot that is decided on."""

from collections.abc import Collection, Sequence

from trimtab import Context, Invalid, Key
from trimtab.controllers.codeflare import keys
from trimtab.controllers.codeflare import status as steps
from trimtab.controllers.codeflare.amounts import Amount
from trimtab.controllers.codeflare.demand import demand_of
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.queueing.capacity import Capacity
from trimtab.controllers.codeflare.queueing.decision import Snapshot
from trimtab.controllers.codeflare.queueing.orders import Order
from trimtab.controllers.codeflare.queueing.usage import capacity_of
from trimtab.controllers.codeflare.quota.models import QuotaSubtree
from trimtab.controllers.codeflare.quota.trees import Tree, trees_of
from trimtab.controllers.codeflare.settings import CodeFlareSettings
from trimtab.controllers.codeflare.templates import text_at, tolerations_of
from trimtab.controllers.codeflare.times import TICK, as_seconds
from trimtab.controllers.codeflare.validation import check_templates
from trimtab.controllers.codeflare.workloads import Holder, Request, Toleration, Waiter

MAX_RANK = 1e38
"""Upstream's CRD takes only what fits a 32-bit float."""
LEAVING_SECONDS = 60
"""A pod that is overdue by this long is no longer expected to go."""


class Observation:
    """Pure. Orders that are still owed count as carried out."""

    def __init__(
        self,
        wrappers: Sequence[AppWrapper],
        owed: Sequence[Order],
        capacity: Capacity,
        trees: Sequence[Tree],
        settings: CodeFlareSettings,
        now: float,
        held: Collection[str] = (),
    ) -> None:
        """Wrappers whose UIDs are in `held` are neither admitted nor evicted."""
        self._held = held
        self._capacity, self._trees, self._settings, self._now = capacity, trees, settings, now
        self.malformed: dict[Key, str] = {}
        self._waiters: list[Waiter] = []
        self._holders: list[Holder] = []

        turns = {order.uid: turn for turn, order in enumerate(owed)}
        # Wrappers that are first seen together still queue in the order in which they came.
        for arrival, wrapper in enumerate(sorted(wrappers, key=_arrival)):
            if wrapper.uid in turns:
                if wrapper.waiting:
                    self._add_holder(wrapper, now + turns[wrapper.uid] * TICK)
            elif wrapper.admitted:
                self._add_holder(wrapper, steps.admitted_at(wrapper.status))
            elif wrapper.waiting and wrapper.uid not in held:
                self._add_waiter(wrapper, now - (len(wrappers) - arrival) * TICK)
        overdue = now - LEAVING_SECONDS
        evicted = (
            w for w in wrappers if (w.admitted if w.uid in turns else _evicted_at(w) > overdue)
        )
        leaving = capacity.leaving(evicted, overdue)
        self.snapshot = Snapshot(now, self._waiters, self._holders, capacity.unused, trees, leaving)

    @classmethod
    def take(
        cls, wrappers: Sequence[AppWrapper], owed: Sequence[Order], ctx: Context, now: float
    ) -> "Observation":
        """The cache will do for the rest: a pod that it lacks is still covered by a reservation."""
        settings = ctx.settings(CodeFlareSettings)
        ordered = {order.uid for order in owed}
        capacity = capacity_of((w for w in wrappers if w.admitted or w.uid in ordered), ctx)
        subtrees = ctx.list(QuotaSubtree) if settings.mcad.quota_enabled else []
        held = {each.uid for each in wrappers if _is_held(each, ctx)}
        trees = trees_of(filter(ctx.is_approved, subtrees))
        return cls(wrappers, owed, capacity, trees, settings, now, held)

    def missing_labels(self, wrapper: AppWrapper) -> dict[str, str]:
        unnamed = (t.name for t in self._trees if t.nodes and t.name not in wrapper.labels)
        return dict.fromkeys(unnamed, keys.DEFAULT_LEAF) if wrapper.waiting else {}

    def rank_of(self, wrapper: AppWrapper) -> float:
        slope = wrapper.spec.priority_slope if self._settings.mcad.dynamic_priority else 0
        waited = self._now - (as_seconds(wrapper.status.first_seen) or self._now)
        return max(-MAX_RANK, min((wrapper.spec.priority or 0) + (slope or 0) * waited, MAX_RANK))

    def _add_holder(self, wrapper: AppWrapper, since: float) -> None:
        try:
            demand = demand_of(wrapper)
        except Invalid:
            demand = Amount()  # It was edited since its admission. Its pods still count.
        reserved, bound = self._capacity.charge_of(wrapper, demand)
        evictable = wrapper.admitted and wrapper.uid not in self._held
        request = self._request_of(wrapper, demand)
        self._holders.append(Holder(wrapper.key, request, since, reserved, bound, evictable))

    def _add_waiter(self, wrapper: AppWrapper, seen_now: float) -> None:
        try:
            check_templates(wrapper)
            request = self._request_of(wrapper, demand_of(wrapper))
        except Invalid as error:
            self.malformed[wrapper.key] = str(error)
            return
        status = wrapper.status
        self._waiters.append(
            Waiter(
                wrapper.key,
                request,
                rank=self.rank_of(wrapper),
                first_seen=as_seconds(status.first_seen) or seen_now,
                evicted_at=steps.since(status, steps.EVICTED),
                head_since=steps.since(status, steps.HEAD_OF_LINE),
                refused=steps.is_refused(status),
            )
        )

    def _request_of(self, wrapper: AppWrapper, demand: Amount) -> Request:
        labels = {**wrapper.labels, **self.missing_labels(wrapper)}
        return Request(
            demand,
            wrapper.spec.priority or 0,
            tuple((tree.name, labels[tree.name]) for tree in self._trees if tree.name in labels),
            frozenset(
                Toleration(*(text_at(each, part) for part in Toleration._fields))
                for each in tolerations_of(wrapper)
            ),
        )


def _is_held(wrapper: AppWrapper, ctx: Context) -> bool:
    return (wrapper.waiting and not ctx.is_approved(wrapper)) or ctx.is_paused(wrapper)


def _evicted_at(wrapper: AppWrapper) -> float:
    return (wrapper.waiting and steps.since(wrapper.status, steps.EVICTED)) or 0


def _arrival(wrapper: AppWrapper) -> tuple[str, int, str]:
    version = wrapper.resource_version
    return wrapper.metadata["creationTimestamp"], len(version), version
