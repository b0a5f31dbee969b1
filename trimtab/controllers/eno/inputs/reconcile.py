"""Reads a Composition's inputs, and records their revisions in its status."""

import time
from collections.abc import Iterator, Sequence

from trimtab import Context, Key, Requeue, Unapproved, View
from trimtab.controllers.eno import authorization
from trimtab.controllers.eno.inputs.controller import CONCURRENCY, inputs, own_binding
from trimtab.controllers.eno.lookup import look_up_any, synthesizer_of
from trimtab.controllers.eno.models import Composition, InputRevision, Ref, Synthesizer
from trimtab.controllers.eno.portable.revisions import revision_of
from trimtab.controllers.eno.settings import EnoSettings

RECHECK_SECONDS = 60


@inputs.reconcile
def record_revisions(composition: Composition, ctx: Context) -> Requeue | None:
    try:
        author = authorization.author_of(composition, ctx)
    except Unapproved:
        if authorization.awaits_its_symphony(composition, ctx):
            return None
        raise
    synthesizer = synthesizer_of(composition, ctx)
    if synthesizer is None:
        return None
    bindings = composition.spec.bindings
    forbidden = (
        list(authorization.forbidden_inputs(bindings, synthesizer, author, ctx)) if author else []
    )
    bound = [
        (ref, look_up_any(ctx, ref.resource.api_version, ref.resource.kind, key))
        for ref, key in _bindings(composition, synthesizer)
        if all(ref is not each for each, _ in forbidden)
    ]
    revisions = list(revisions_of(bound, composition.status.input_revisions))
    if revisions != composition.status.input_revisions:
        ctx.set_status(composition, composition.with_status(input_revisions=revisions).status)
        _keep_pace(ctx.settings(EnoSettings))
    if not forbidden:
        return None
    ctx.event(composition, "InputForbidden", "; ".join(why for _, why in forbidden), warning=True)
    return Requeue(after=RECHECK_SECONDS)  # Roles are not watched.


def _keep_pace(settings: EnoSettings) -> None:
    """Only so many passes run at once in the fleet, so the length of each bounds their rate."""
    if settings.input_qps:
        time.sleep((settings.concurrency or CONCURRENCY) / settings.input_qps)


def revisions_of(
    bound: Sequence[tuple[Ref, View | None]], known: Sequence[InputRevision]
) -> Iterator[InputRevision]:
    """A required input that has been deleted keeps its last revision."""
    last = {each.key: each for each in known}
    for ref, obj in bound:
        if obj:
            yield InputRevision.model_validate(revision_of(ref.key, obj.metadata))
        elif ref.key in last and not ref.optional:
            yield last[ref.key]


def _bindings(composition: Composition, synthesizer: Synthesizer) -> Iterator[tuple[Ref, Key]]:
    explicit = {each.key: each.resource.key for each in composition.spec.bindings}
    for ref in synthesizer.spec.refs:
        if key := explicit.get(ref.key) or own_binding(ref):
            yield ref, key
