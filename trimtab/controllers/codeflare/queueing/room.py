"""Whether the cluster and the quota trees have room for a claim, and at whose cost. All pure."""

from collections.abc import Iterable, Mapping, Sequence

from trimtab.controllers.codeflare.amounts import Amount, total
from trimtab.controllers.codeflare.claims import (
    Claim,
    Holder,
    Shortage,
    Taints,
    Waiter,
    expendable_first,
    just_enough,
)
from trimtab.controllers.codeflare.config import Queueing
from trimtab.controllers.codeflare.quota.forest import Forest
from trimtab.controllers.codeflare.quota.trees import Tree

Answer = Shortage | Sequence[Holder]
"""A refusal, or those that must go first, who may be none."""


class Room:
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
        self._answers: dict[Claim, Answer] = {}

    def answer(self, claim: Claim) -> Answer:
        if claim not in self._answers:
            judge = self._by_quota if self._policy.quota_enabled else self._by_priority
            self._answers[claim] = judge(claim)
        return self._answers[claim]

    def grant(self, waiter: Waiter) -> None:
        self._latest += 1
        holder = Holder(waiter.key, waiter.claim, self._latest, reserved=waiter.claim.demand)
        self._holders.append(holder)
        self._reserved += holder.reserved
        self._forest.add(holder)
        self._answers.clear()

    def _by_priority(self, claim: Claim) -> Answer:
        shortage = self._shortage(claim)
        if shortage is None or self._policy.dynamic_priority or not self._policy.preemption:
            return shortage or ()
        lower = (h for h in self._holders if h.evictable and h.claim.priority < claim.priority)
        victims = just_enough(
            expendable_first(lower),
            lambda holder: _charge(holder, claim),
            claim.demand,
            self._free(claim) + _within_reach(self._leaving, claim),
        )
        return victims or shortage

    def _by_quota(self, claim: Claim) -> Answer:
        over_quota = self._forest.shortage(claim)
        if over_quota is None:
            return self._shortage(claim) or ()
        victims = self._forest.victims(claim) if self._policy.preemption else None
        if victims is None:
            return over_quota
        if shortage := self._shortage(claim, victims):
            return shortage
        for spared in victims[::-1]:
            others = [each for each in victims if each is not spared]
            if not (self._shortage(claim, others) or self._forest.without(others).shortage(claim)):
                victims = others
        return victims

    def _shortage(self, claim: Claim, victims: Sequence[Holder] = ()) -> Shortage | None:
        free = self._free(claim) + total(_charge(each, claim) for each in victims)
        if victims:
            free += _within_reach(self._leaving, claim)
        if claim.demand.fits(free):
            return None
        return Shortage("capacity", f"the cluster is short of {claim.demand.beyond(free)}")

    def _free(self, claim: Claim) -> Amount:
        return _within_reach(self._unused, claim) - self._reserved


def _charge(holder: Holder, claim: Claim) -> Amount:
    """What the holder's going would free for this claim."""
    return holder.reserved + _within_reach(holder.bound, claim)


def _within_reach(pools: Mapping[Taints, Amount], claim: Claim) -> Amount:
    return total(
        amount
        for taints, amount in pools.items()
        if all(any(each.covers(taint) for each in claim.tolerations) for taint in taints)
    )
