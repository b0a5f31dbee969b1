"""Keeps one pod for each active synthesis, and cancels a synthesis that overruns."""

from contextlib import suppress

from trimtab import AlreadyExists, ApiError, Context, Denied, Requeue, Unapproved
from trimtab.controllers.eno import authorization, metrics
from trimtab.controllers.eno.lookup import synthesizer_of
from trimtab.controllers.eno.models import Composition, Result, Synthesis
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.controllers.eno.status import whole_seconds
from trimtab.controllers.eno.synthesis.children import name_for, pod_for
from trimtab.controllers.eno.synthesis.controller import syntheses
from trimtab.controllers.eno.synthesis.deadlines import deadline_of, has_image_of
from trimtab.controllers.eno.synthesis.pods import owners_of, pods_of

REFUSAL_RETRY_SECONDS = 2


@syntheses.reconcile
def run_synthesis(composition: Composition, ctx: Context) -> Requeue | None:
    synthesis = composition.active
    if synthesis is None:
        return None
    pods = [each for each in pods_of(synthesis, ctx) if not each.terminating]
    synthesizer = synthesizer_of(composition, ctx)
    # One with a stale image ends without committing on purpose, and is replaced.
    fitting = [each for each in pods if synthesizer and has_image_of(synthesizer, each)]
    deadline = deadline_of(synthesis, fitting, ctx.settings(EnoSettings).pod_timeout, ctx.now)
    left = (deadline - ctx.now).total_seconds()
    if left <= 0:
        _amend(composition, synthesis, ctx, canceled=whole_seconds(ctx.now))
        return None
    try:
        if not pods:
            _start_pod(composition, synthesis, ctx)
    except (ApiError, Denied, Unapproved) as error:
        if isinstance(error, ApiError) and error.outcome_unknown:
            raise
        # The name of the pod is the same each time, and so the message is too.
        result = Result(severity="error", message=f"cannot create the synthesizer pod: {error}")
        _amend(composition, synthesis, ctx, results=[result])
        left = min(left, REFUSAL_RETRY_SECONDS)
    return Requeue(after=left)


def _start_pod(composition: Composition, synthesis: Synthesis, ctx: Context) -> None:
    # Pods first: one that has committed and gone would otherwise look like one not yet made.
    pods = pods_of(synthesis, ctx, live=True)
    if any(not each.terminating for each in pods):
        return
    owners = owners_of(composition.key, ctx, live=True)
    live, synthesizer = owners.composition, owners.synthesizer
    if not (live and live.active and live.active.uuid == synthesis.uuid and synthesizer):
        return
    if live.terminating or owners.namespace_terminating:
        return
    if live.generation != synthesis.observed_composition_generation:
        return
    if author := authorization.author_of(live, ctx):
        authorization.check(live.spec, synthesizer, author, ctx)
    confined = not authorization.is_trusted(author, synthesizer)
    name, settings = (
        name_for(synthesis.uuid, {each.name for each in pods}),
        ctx.settings(EnoSettings),
    )
    with suppress(AlreadyExists):
        pod = pod_for(live, synthesizer, synthesis.uuid, name, settings, confined=confined)
        ctx.create(pod, owned=False)
        ctx.count(metrics.PODS_CREATED)


def _amend(composition: Composition, synthesis: Synthesis, ctx: Context, **changes: object) -> None:
    amended = composition.with_status(in_flight_synthesis=synthesis.model_copy(update=changes))
    ctx.set_status(composition, amended.status)
