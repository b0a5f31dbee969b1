"""Removes synthesizer pods that are spent."""

from collections.abc import Sequence
from datetime import datetime

from trimtab import Context, Key, Namespace, Pod, Requeue
from trimtab.controllers.eno import metrics
from trimtab.controllers.eno.models import Composition, Synthesizer
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.controllers.eno.synthesis.children import OURS
from trimtab.controllers.eno.synthesis.controller import by_turn, syntheses, what_matters
from trimtab.controllers.eno.synthesis.deadlines import removal_of
from trimtab.controllers.eno.synthesis.pods import composition_key, owners_of
from trimtab.controllers.eno.synthesis.reasons import ACTIVE


@syntheses.sweep(every=30)
def collect_pods(ctx: Context) -> Requeue | None:
    home = ctx.settings(EnoSettings).synthesizer_pod_namespace
    pods = [each for each in ctx.list(Pod, OURS, namespace=home) if not each.terminating]
    dues = ctx.parallel(lambda pod: _collect(pod, pods, ctx), pods)
    soonest = min(filter(None, dues), default=None)
    return Requeue(after=(soonest - ctx.now).total_seconds()) if soonest else None


def _collect(pod: Pod, siblings: Sequence[Pod], ctx: Context) -> datetime | None:
    """Returns when to look at the pod again."""
    key, settings = composition_key(pod), ctx.settings(EnoSettings)
    times = settings.container_creation_ttl, settings.pod_timeout
    removal = removal_of(pod, owners_of(key, ctx), siblings, *times) if key else None
    if key and removal and removal.due <= ctx.now and removal.result != "success":
        # The cache may be behind whoever made this pod.
        removal = removal_of(pod, owners_of(key, ctx, live=True), siblings, *times)
    if removal is None or removal.due > ctx.now:
        return removal.due if removal else None
    ctx.delete(pod)
    labels = {"synthesizer": pod.labels.get(keys.SYNTHESIZER_NAME, ""), "result": removal.result}
    ctx.count(metrics.POD_ENDINGS, **labels)
    ctx.observe(metrics.POD_SECONDS, (ctx.now - pod.created_at).total_seconds(), **labels)
    return None


@syntheses.watch(Pod, selector=f"{keys.MANAGED_BY}=eno")
def after_a_pod(pod: Pod) -> list[Key]:
    key = composition_key(pod)
    return [key, syntheses.key_of(collect_pods)] if key else []


@syntheses.watch(Composition, changes=what_matters)
def after_a_composition(composition: Composition) -> list[Key]:
    return [syntheses.key_of(collect_pods)] if composition.in_flight else []


@syntheses.watch(Synthesizer, changes=lambda synthesizer: synthesizer.generation)
def after_a_synthesizer(synthesizer: Synthesizer) -> list[Key]:
    return [by_turn.having(ACTIVE), syntheses.key_of(collect_pods)]


syntheses.cache(Namespace, fields=[])


@syntheses.watch(Namespace, changes=lambda namespace: namespace.terminating)
def after_a_namespace(namespace: Namespace) -> list[Key]:
    return [syntheses.key_of(collect_pods)] if namespace.terminating else []
