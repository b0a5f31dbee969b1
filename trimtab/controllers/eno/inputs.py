"""Keeps the revision of each bound input in its Composition's status."""

import time
from collections.abc import Iterable, Iterator, Sequence

from trimtab import Context, Controller, Key, Requeue, Unapproved, View
from trimtab.controllers.eno import access, guard
from trimtab.controllers.eno.config import EnoSettings
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.lookup import look_up_any, synthesizer_of
from trimtab.controllers.eno.models import Composition, InputRevision, Ref, Symphony, Synthesizer
from trimtab.controllers.eno.portable.revisions import revision_of

RECHECK_SECONDS = 60

CONCURRENCY = 4

inputs = Controller(
    "eno-inputs",
    Composition,
    parent=compositions,
    changes=lambda composition: composition.generation,
    concurrency=CONCURRENCY,
    permissions=access.to_read_inputs,
)


@inputs.index(Composition)
def by_synthesizer(composition: Composition) -> list[str]:
    return [composition.spec.synthesizer.name]


@inputs.index(Composition)
def by_binding(composition: Composition) -> list[str]:
    return _with_and_without_namespace(each.resource.key for each in composition.spec.bindings)


@inputs.index(Synthesizer)
def by_own_binding(synthesizer: Synthesizer) -> list[str]:
    return _with_and_without_namespace(filter(None, map(_own_binding, synthesizer.spec.refs)))


@inputs.index(Synthesizer)
def input_kinds(synthesizer: Synthesizer) -> list[str]:
    return [f"{ref.resource.api_version}/{ref.resource.kind}" for ref in synthesizer.spec.refs]


@inputs.watch(Synthesizer, changes=lambda synthesizer: synthesizer.generation)
def its_compositions(synthesizer: Synthesizer) -> list[Key]:
    return [by_synthesizer.having(synthesizer.name)]


@inputs.index(Composition)
def by_symphony(composition: Composition) -> list[str]:
    return [composition.owner_uid] if composition.owner_uid else []


@inputs.watch(Symphony, changes=guard.as_checked)
def its_members(symphony: Symphony) -> list[Key]:
    return [by_symphony.having(symphony.uid)]


@inputs.watch_kinds_in(input_kinds, permissions=access.to_watch_inputs)
def those_bound_to_it(obj: View) -> list[Key]:
    return [by_binding.having(str(obj.key)), by_own_binding.having(str(obj.key))]


@inputs.reconcile
def record_revisions(composition: Composition, ctx: Context) -> Requeue | None:
    try:
        author = guard.author_of(composition, ctx)
    except Unapproved:
        if guard.awaits_its_symphony(composition, ctx):
            return None
        raise
    synthesizer = synthesizer_of(composition, ctx)
    if synthesizer is None:
        return None
    bindings = composition.spec.bindings
    forbidden = list(guard.forbidden_inputs(bindings, synthesizer, author, ctx)) if author else []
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
        if key := explicit.get(ref.key) or _own_binding(ref):
            yield ref, key


def _with_and_without_namespace(bound: Iterable[Key]) -> list[str]:
    """A binding may give a namespace, which is ignored, for an object that has none."""
    return [str(each) for key in bound for each in (key, Key("", key.name))]


def _own_binding(ref: Ref) -> Key | None:
    return Key(ref.resource.namespace or "", ref.resource.name) if ref.resource.name else None
