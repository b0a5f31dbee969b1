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


class Want(NamedTuple):
    composition: Composition
    synthesizer: Synthesizer
    reason: Reason


class Decision(NamedTuple):
    dispatch: Sequence[Want]
    next_due: datetime


def decide(
    wants: Iterable[Want], holders: Collection[Key], limit: int, cooled_at: datetime, now: datetime
) -> Decision:
    """`holders` have a slot already, which a new synthesis of theirs takes over."""
    chosen: dict[Key, Want] = {}
    free, next_due = limit - len(holders), NEVER
    for want in sorted(wants, key=_rank):
        key, due = want.composition.key, _due(want, cooled_at)
        if due > now:
            next_due = min(next_due, due)
        elif key not in chosen and (key in holders or free > 0):
            chosen[key] = want
            free -= key not in holders
            if want.reason.is_deferred:
                cooled_at = NEVER
    return Decision(list(chosen.values()), next_due)


def cooldown_end(everyone: Iterable[Composition], cooldown: float) -> datetime:
    syntheses = (s for c in everyone for s in (c.in_flight, c.current, c.status.previous_synthesis))
    starts = [each.initialized for each in syntheses if each and each.deferred and each.initialized]
    return max(starts) + timedelta(seconds=cooldown) if starts else ALWAYS


def synthesis_for(want: Want, uuid: str, now: datetime) -> Synthesis:
    composition, flight = want.composition, want.composition.in_flight
    earlier = flight.attempts if flight and want.reason is Reason.Retry else 0
    return Synthesis(
        uuid=uuid,
        initialized=whole_seconds(now),
        observed_composition_generation=composition.generation,
        deferred=want.reason.is_deferred or None,
        attempts=(earlier or 0) + 1,
        input_revisions=composition.status.input_revisions,
    )


def _rank(want: Want) -> tuple[Reason, int, str]:
    """Each change of a Synthesizer is rolled out in an order of its own."""
    synthesizer, uid = want.synthesizer, want.composition.uid
    rollout = want.reason is Reason.SynthesizerModified
    shuffle = fnv1(f"{synthesizer.uid}:{synthesizer.generation}:{uid}") if rollout else 0
    return want.reason, -shuffle, uid


def _due(want: Want, cooled_at: datetime) -> datetime:
    flight = want.composition.in_flight
    if want.reason is Reason.Retry and flight and flight.canceled and flight.initialized:
        lasted = (flight.canceled - flight.initialized).total_seconds()
        backoff = max(lasted, 0) * max(flight.attempts or 0, 0) * RETRY_FACTOR
        try:
            return flight.canceled + timedelta(seconds=backoff)
        except OverflowError:
            return NEVER
    return cooled_at if want.reason.is_deferred else ALWAYS
