"""Which of the wanted syntheses start now. All pure."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from trimtab import Key
from trimtab.controllers.eno.hashing import fnv1
from trimtab.controllers.eno.models import Composition, Synthesis, Synthesizer
from trimtab.controllers.eno.status import whole_seconds
from trimtab.controllers.eno.synthesis.reasons import Reason

ALWAYS, NEVER = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
RETRY_FACTOR = 1.5


class Candidate(NamedTuple):
    composition: Composition
    synthesizer: Synthesizer
    reason: Reason


class Decision(NamedTuple):
    dispatch: Sequence[Candidate]
    next_due: datetime


def decide(
    candidates: Iterable[Candidate],
    holders: Collection[Key],
    limit: int,
    cooled_at: datetime,
    now: datetime,
) -> Decision:
    """`holders` have a slot already, which a new synthesis of theirs takes over."""
    chosen: dict[Key, Candidate] = {}
    free, next_due = limit - len(holders), NEVER
    for candidate in sorted(candidates, key=_rank):
        key, due = candidate.composition.key, _due(candidate, cooled_at)
        if due > now:
            next_due = min(next_due, due)
        elif key not in chosen and (key in holders or free > 0):
            chosen[key] = candidate
            free -= key not in holders
            if candidate.reason.is_deferred:
                cooled_at = NEVER
    return Decision(list(chosen.values()), next_due)


def cooldown_end(everyone: Iterable[Composition], cooldown: float) -> datetime:
    syntheses = (s for c in everyone for s in (c.in_flight, c.current, c.status.previous_synthesis))
    starts = [each.initialized for each in syntheses if each and each.deferred and each.initialized]
    return max(starts) + timedelta(seconds=cooldown) if starts else ALWAYS


def synthesis_for(candidate: Candidate, uuid: str, now: datetime) -> Synthesis:
    composition, flight = candidate.composition, candidate.composition.in_flight
    earlier = flight.attempts if flight and candidate.reason is Reason.Retry else 0
    return Synthesis(
        uuid=uuid,
        initialized=whole_seconds(now),
        observed_composition_generation=composition.generation,
        deferred=candidate.reason.is_deferred or None,
        attempts=(earlier or 0) + 1,
        input_revisions=composition.status.input_revisions,
    )


def _rank(candidate: Candidate) -> tuple[Reason, int, str]:
    """Each change of a Synthesizer is rolled out in an order of its own."""
    synthesizer, uid = candidate.synthesizer, candidate.composition.uid
    rollout = candidate.reason is Reason.SynthesizerModified
    shuffle = fnv1(f"{synthesizer.uid}:{synthesizer.generation}:{uid}") if rollout else 0
    return candidate.reason, -shuffle, uid


def _due(candidate: Candidate, cooled_at: datetime) -> datetime:
    flight = candidate.composition.in_flight
    if candidate.reason is Reason.Retry and flight and flight.canceled and flight.initialized:
        lasted = (flight.canceled - flight.initialized).total_seconds()
        backoff = max(lasted, 0) * max(flight.attempts or 0, 0) * RETRY_FACTOR
        try:
            return flight.canceled + timedelta(seconds=backoff)
        except OverflowError:
            return NEVER
    return cooled_at if candidate.reason.is_deferred else ALWAYS
