"""Keeps one pod for each active synthesis, cancels those that overrun, and removes spent pods."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from trimtab import (
    AlreadyExists,
    ApiError,
    Context,
    Denied,
    Key,
    Namespace,
    Pod,
    Requeue,
    Unapproved,
)
from trimtab.controllers.eno import guard, metrics
from trimtab.controllers.eno.config import EnoSettings
from trimtab.controllers.eno.lookup import look_up, synthesizer_of
from trimtab.controllers.eno.models import Composition, Result, Synthesis, Synthesizer
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.status import whole_seconds
from trimtab.controllers.eno.synthesis.controller import by_turn, syntheses, what_matters
from trimtab.controllers.eno.synthesis.reasons import ACTIVE
from trimtab.controllers.eno.synthesis.template import OURS, name_for, pod_for
from trimtab.controllers.eno.synthesis.verdicts import (
    Surroundings,
    deadline_of,
    has_image_of,
    removal_of,
)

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
    around = _surroundings(composition.key, ctx, live=True)
    live, synthesizer = around.composition, around.synthesizer
    if not (live and live.active and live.active.uuid == synthesis.uuid and synthesizer):
        return
    if live.terminating or around.namespace_terminating:
        return
    if live.generation != synthesis.observed_composition_generation:
        return
    if author := guard.author_of(live, ctx):
        guard.check(live.spec, synthesizer, author, ctx)
    confined = not guard.is_trusted(author, synthesizer)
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


@syntheses.sweep(every=30)
def collect_pods(ctx: Context) -> Requeue | None:
    home = ctx.settings(EnoSettings).synthesizer_pod_namespace
    pods = [each for each in ctx.list(Pod, OURS, namespace=home) if not each.terminating]
    dues = ctx.parallel(lambda pod: _collect(pod, pods, ctx), pods)
    soonest = min(filter(None, dues), default=None)
    return Requeue(after=(soonest - ctx.now).total_seconds()) if soonest else None


def _collect(pod: Pod, siblings: Sequence[Pod], ctx: Context) -> datetime | None:
    """Returns when to look at the pod again."""
    key, settings = _composition_key(pod), ctx.settings(EnoSettings)
    times = settings.container_creation_ttl, settings.pod_timeout
    removal = removal_of(pod, _surroundings(key, ctx), siblings, *times) if key else None
    if key and removal and removal.due <= ctx.now and removal.result != "success":
        # The cache may be behind whoever made this pod.
        removal = removal_of(pod, _surroundings(key, ctx, live=True), siblings, *times)
    if removal is None or removal.due > ctx.now:
        return removal.due if removal else None
    ctx.delete(pod)
    labels = {"synthesizer": pod.labels.get(keys.SYNTHESIZER_NAME, ""), "result": removal.result}
    ctx.count(metrics.POD_ENDINGS, **labels)
    ctx.observe(metrics.POD_SECONDS, (ctx.now - pod.created_at).total_seconds(), **labels)
    return None


def pods_of(synthesis: Synthesis, ctx: Context, *, live: bool = False) -> Sequence[Pod]:
    home = ctx.settings(EnoSettings).synthesizer_pod_namespace
    return ctx.list(Pod, {**OURS, keys.SYNTHESIS_UUID: synthesis.uuid}, namespace=home, live=live)


def _surroundings(key: Key, ctx: Context, *, live: bool = False) -> Surroundings:
    composition = look_up(ctx, Composition, key, live=live)
    namespace = look_up(ctx, Namespace, Key("", key.namespace))
    return Surroundings(
        composition,
        synthesizer_of(composition, ctx) if composition else None,
        namespace_terminating=namespace is not None and namespace.terminating,
    )


def _composition_key(pod: Pod) -> Key | None:
    key = Key(*(pod.labels.get(n, "") for n in (keys.COMPOSITION_NAMESPACE, keys.COMPOSITION_NAME)))
    return key if all(key) else None


@syntheses.watch(Pod, selector=f"{keys.MANAGED_BY}=eno")
def after_a_pod(pod: Pod) -> list[Key]:
    key = _composition_key(pod)
    return [key, syntheses.key_of(collect_pods)] if key else []


@syntheses.watch(Composition, changes=what_matters)
def after_a_composition(composition: Composition) -> list[Key]:
    return [syntheses.key_of(collect_pods)] if composition.in_flight else []


@syntheses.watch(Synthesizer, changes=lambda synthesizer: synthesizer.generation)
def after_a_synthesizer(synthesizer: Synthesizer) -> list[Key]:
    return [by_turn.having(ACTIVE), syntheses.key_of(collect_pods)]


@syntheses.watch(Namespace, changes=lambda namespace: namespace.terminating)
def after_a_namespace(namespace: Namespace) -> list[Key]:
    return [syntheses.key_of(collect_pods)] if namespace.terminating else []
