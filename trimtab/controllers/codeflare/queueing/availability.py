"""Whether the cluster and the quota trees have room for a request, and at whose cost. All pure."""

from collections.abc import Iterable, Mapping, Sequence

from trimtab.controllers.codeflare.amounts import Amount, total
from trimtab.controllers.codeflare.quota.forest import Forest
from trimtab.controllers.codeflare.quota.trees import Tree
from trimtab.controllers.codeflare.settings import Queueing
from trimtab.controllers.codeflare.workloads import (
    Holder,
    Request,
    Shortage,
    Taints,
    Waiter,
    expendable_first,
    just_enough,
)

Answer = Shortage | Sequence[Holder]
"""A refusal, or those that must go first, who may be none."""


class Availability:
    def __init__(
        self,
        unused: Mapping[Taints, Amount],
        leaving: Mapping[Taints, Amount],
        holders: Iterable[Holder],
        trees: Sequence[Tree],
        policy: Queueing,
    ) -> None:
        self._unused, self._leaving = unused, leaving
        self._holders = list(holders)
        self._reserved = total(holder.reserved for holder in self._holders)
        self._forest = Forest(trees, self._holders)
        self._policy = policy
        self._latest = max((holder.since for holder in self._holders), default=0)
        # A long queue is mostly of a few shapes.
        self._answers: dict[Request, Answer] = {}

    def answer(self, request: Request) -> Answer:
        if request not in self._answers:
            judge = self._by_quota if self._policy.quota_enabled else self._by_priority
            self._answers[request] = judge(request)
        return self._answers[request]

    def grant(self, waiter: Waiter) -> None:
        self._latest += 1
        holder = Holder(waiter.key, waiter.request, self._latest, reserved=waiter.request.demand)
        self._holders.append(holder)
        self._reserved += holder.reserved
        self._forest.add(holder)
        self._answers.clear()

    def _by_priority(self, request: Request) -> Answer:
        shortage = self._shortage(request)
        if shortage is None or self._policy.dynamic_priority or not self._policy.preemption:
            return shortage or ()
        lower = (h for h in self._holders if h.evictable and h.request.priority < request.priority)
        victims = just_enough(
            expendable_first(lower),
            lambda holder: _charge(holder, request),
            request.demand,
            self._free(request) + _within_reach(self._leaving, request),
        )
        return victims or shortage

    def _by_quota(self, request: Request) -> Answer:
        over_quota = self._forest.shortage(request)
        if over_quota is None:
            return self._shortage(request) or ()
        victims = self._forest.victims(request) if self._policy.preemption else None
        if victims is None:
            return over_quota
        if shortage := self._shortage(request, victims):
            return shortage
        for spared in victims[::-1]:
            others = [each for each in victims if each is not spared]
            if not (
                self._shortage(request, others) or self._forest.without(others).shortage(request)
            ):
                victims = others
        return victims

    def _shortage(self, request: Request, victims: Sequence[Holder] = ()) -> Shortage | None:
        free = self._free(request) + total(_charge(each, request) for each in victims)
        if victims:
            free += _within_reach(self._leaving, request)
        if request.demand.fits(free):
            return None
        return Shortage("capacity", f"the cluster is short of {request.demand.beyond(free)}")

    def _free(self, request: Request) -> Amount:
        return _within_reach(self._unused, request) - self._reserved


def _charge(holder: Holder, request: Request) -> Amount:
    """What the holder's going would free for this request."""
    return holder.reserved + _within_reach(holder.bound, request)


def _within_reach(pools: Mapping[Taints, Amount], request: Request) -> Amount:
    return total(
        amount
        for taints, amount in pools.items()
        if all(any(each.covers(taint) for each in request.tolerations) for taint in taints)
    )
