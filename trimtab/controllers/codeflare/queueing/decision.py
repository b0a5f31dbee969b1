"""Who is admitted, who is evicted and why the rest wait: a pure function of a snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple

from trimtab.controllers.codeflare.amounts import Amount
from trimtab.controllers.codeflare.queueing.availability import Availability
from trimtab.controllers.codeflare.quota.trees import Tree
from trimtab.controllers.codeflare.settings import Queueing
from trimtab.controllers.codeflare.workloads import Holder, Shortage, Taints, Waiter

MAX_ADMISSIONS = 500
"""In one decision, so that the ledger stays small and the pass within its deadline."""


class Snapshot(NamedTuple):
    now: float
    waiters: Sequence[Waiter]
    holders: Sequence[Holder]
    unused: Mapping[Taints, Amount]
    """What schedulable nodes have left beside the pods that are bound to them."""
    trees: Sequence[Tree] = ()
    leaving: Mapping[Taints, Amount] = MappingProxyType({})
    """What pods hold that are about to go. It admits nobody, but nobody is evicted in its place."""


class Outcome(Enum):
    ADMITTED = auto()
    REFUSED = auto()
    HOLDING = auto()
    """It does not fit, and for now keeps the others from overtaking."""
    BEHIND = auto()
    RESTING = auto()
    """It was evicted, and sits out its backoff."""


class QueueResult(NamedTuple):
    waiter: Waiter
    outcome: Outcome
    shortage: Shortage | None = None
    until: float | None = None


@dataclass
class Decision:
    results: list[QueueResult] = field(default_factory=list)
    """One for each waiter, in the order of the queue."""
    victims: Sequence[Holder] = ()

    @property
    def admitted(self) -> list[Waiter]:
        return [each.waiter for each in self.results if each.outcome is Outcome.ADMITTED]


def decide(snapshot: Snapshot, policy: Queueing) -> Decision:
    """Either admits what fits, or evicts for one wrapper and admits that.

    An eviction changes what everyone can have, so it is decided alone. Whatever is left undecided
    falls to the next decision, which starts from the top of the queue again.
    """
    availability = Availability(
        snapshot.unused, snapshot.leaving, snapshot.holders, snapshot.trees, policy
    )
    decision, admissions, is_open = Decision(), 0, True
    for waiter in sorted(snapshot.waiters, key=lambda w: (-w.rank, w.first_seen, w.key)):
        if (rested := _end_of_rest(waiter, policy)) > snapshot.now:
            result = QueueResult(waiter, Outcome.RESTING, until=rested)
        elif not is_open:
            result = QueueResult(waiter, Outcome.BEHIND)
        elif isinstance(answer := availability.answer(waiter.request), Shortage):
            result = _refusal(waiter, answer, policy, snapshot.now)
            is_open = result.outcome is Outcome.REFUSED
        elif answer and admissions:
            result, is_open = QueueResult(waiter, Outcome.BEHIND), False
        else:
            result, decision.victims = QueueResult(waiter, Outcome.ADMITTED), answer
            availability.grant(waiter)
            admissions += 1
            is_open = not answer and admissions < MAX_ADMISSIONS
        decision.results.append(result)
    return decision


def _end_of_rest(waiter: Waiter, policy: Queueing) -> float:
    return 0 if waiter.evicted_at is None else waiter.evicted_at + policy.backoff_time


def _refusal(waiter: Waiter, shortage: Shortage, policy: Queueing, now: float) -> QueueResult:
    hold = policy.head_of_line_holding_time
    until = (now if waiter.head_since is None else waiter.head_since) + hold
    if hold and until > now and not waiter.refused:
        return QueueResult(waiter, Outcome.HOLDING, shortage, until)
    return QueueResult(waiter, Outcome.REFUSED, shortage)
