"""The one cluster-wide decision: which Compositions are synthesized next."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from uuid import uuid4

from trimtab import ApiError, Conflict, Context, Key, Requeue
from trimtab.controllers.eno import authorization, metrics
from trimtab.controllers.eno.dependencies import waiting_to_synthesize
from trimtab.controllers.eno.lookup import look_up
from trimtab.controllers.eno.models import Composition, Simplified, Synthesizer
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.controllers.eno.synthesis.backoff import Backoff
from trimtab.controllers.eno.synthesis.controller import by_turn, syntheses, what_matters
from trimtab.controllers.eno.synthesis.deadlines import abandoned_at
from trimtab.controllers.eno.synthesis.decision import (
    NEVER,
    Candidate,
    cooldown_end,
    decide,
    synthesis_for,
)
from trimtab.controllers.eno.synthesis.ledger import Slots, is_refusal
from trimtab.controllers.eno.synthesis.pods import pods_of
from trimtab.controllers.eno.synthesis.reasons import ACTIVE, URGENT_TURNS, Reason, reasons_for

_LOGGED = ("operationID", "operationOrigin")


@syntheses.sweep(every=60)
def schedule(ctx: Context) -> Requeue | None:
    settings = ctx.settings(EnoSettings)
    ledger = Slots(ctx, settings.synthesizer_pod_namespace)
    holders = {each.key: each for each in ctx.find(by_turn, ACTIVE, namespace="")}
    holders |= ledger.holders()
    ends = {key: _slot_ends(each, settings, ctx) for key, each in holders.items()}
    holders = {key: each for key, each in holders.items() if ends[key] > ctx.now}
    backoff = Backoff(ctx)
    candidates, cooled_at = _CandidateReader(ctx, backoff).read(holders, settings)

    decision = decide(candidates, holders, settings.concurrency_limit, cooled_at, ctx.now)

    chosen = {candidate.composition.key: candidate.composition for candidate in decision.dispatch}
    if chosen:
        ledger.grant(holders.values(), chosen.values())
        failed = ctx.parallel(partial(_dispatch, ctx), decision.dispatch)
        backoff.note(chosen.values(), filter(None, failed))
        ctx.observe(metrics.SCHEDULING_SECONDS, (datetime.now(UTC) - ctx.now).total_seconds())
    for key in holders.keys() - chosen.keys():
        ledger.void(holders[key])
    due = min(decision.next_due, *backoff.ends(), *(ends[key] for key in holders), NEVER)
    return None if due == NEVER else Requeue(after=min((due - ctx.now).total_seconds(), 3600))


def _slot_ends(holder: Composition, settings: EnoSettings, ctx: Context) -> datetime:
    """A synthesis that nobody can cancel gives up its slot once its pods have been removed."""
    if (synthesis := holder.active) is None:
        return NEVER
    end = abandoned_at(synthesis, settings.pod_timeout, ctx.now)
    lingers = end <= ctx.now and any(not pod.terminating for pod in pods_of(synthesis, ctx))
    return ctx.now + timedelta(seconds=1) if lingers else end


@syntheses.watch(Composition, changes=what_matters)
def schedule_for_a_composition(composition: Composition) -> list[Key]:
    return [syntheses.key_of(schedule)]


@syntheses.watch(Synthesizer, changes=lambda synthesizer: synthesizer.generation)
def schedule_for_a_synthesizer(synthesizer: Synthesizer) -> list[Key]:
    return [syntheses.key_of(schedule)]


class _CandidateReader:
    """Reads as few Compositions as the decision needs."""

    def __init__(self, ctx: Context, backoff: Backoff) -> None:
        self._ctx, self._backoff = ctx, backoff
        self._synthesizer = cache(lambda name: look_up(ctx, Synthesizer, Key("", name)))
        self._composition = cache(lambda key: look_up(ctx, Composition, key))

    def read(
        self, holders: Mapping[Key, Composition], settings: EnoSettings
    ) -> tuple[list[Candidate], datetime]:
        """What is wanted, and when deferred work is due."""
        candidates = self._candidates(holders.values())
        urgent = self._most_urgent(settings.concurrency_limit - len(holders), holders)
        if urgent is not None:
            return candidates + urgent, NEVER
        everyone = self._ctx.list(Composition, namespace="")
        candidates += self._candidates(each for each in everyone if each.key not in holders)
        return candidates, cooldown_end(everyone, settings.rollout_cooldown)

    def _most_urgent(self, free: int, holders: Mapping[Key, Composition]) -> list[Candidate] | None:
        """Enough urgent work to fill the free slots, or `None` if there is not that much."""
        found: list[Candidate] = []
        for reason, turn in URGENT_TURNS:
            if len(found) >= free:
                return found
            filed = self._ctx.find(by_turn, turn, namespace="")
            waiting = self._candidates(each for each in filed if each.key not in holders)
            found += (candidate for candidate in waiting if candidate.reason is reason)
        return None

    def _candidates(self, compositions: Iterable[Composition]) -> list[Candidate]:
        return [
            Candidate(each, synthesizer, reason)
            for each in compositions
            if (synthesizer := self._synthesizer(each.spec.synthesizer.name))
            for reason in reasons_for(each, synthesizer)
            if not self._is_held(each)
        ]

    def _is_held(self, composition: Composition) -> bool:
        return bool(
            self._backoff.holds(composition)
            or waiting_to_synthesize(composition, self._composition)
            or not authorization.is_approved(composition, self._ctx)
            or self._ctx.is_paused(composition)
        )


def _dispatch(ctx: Context, candidate: Candidate) -> Composition | None:
    """Returns the Composition if that failed for a reason of its own."""
    composition, synthesis = candidate.composition, synthesis_for(candidate, str(uuid4()), ctx.now)
    summary = Simplified(status="Synthesizing")
    dispatched = composition.with_status(in_flight_synthesis=synthesis, simplified=summary)
    try:
        ctx.set_status(composition, dispatched.status)
    except Conflict:
        return composition
    except ApiError as error:
        if not is_refusal(error):
            raise
        ctx.event(composition, "NotDispatched", str(error), warning=True)
        return composition
    ctx.log.info(
        "dispatched a synthesis",
        composition=str(composition.key),
        uuid=synthesis.uuid,
        reason=candidate.reason.name,
        **{n: v for n in _LOGGED if (v := composition.annotations.get(keys.PREFIX + n))},
    )
    if candidate.reason is Reason.InitialSynthesis:
        ctx.observe(metrics.WAIT_SECONDS, (ctx.now - composition.created_at).total_seconds())
    return None
