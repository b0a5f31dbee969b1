"""A Composition's own reconcile: apply its current synthesis, report on it, and delete it."""

import math
from functools import partial
from uuid import uuid4

from trimtab import Context, Key, Requeue
from trimtab.controllers.eno import authorization
from trimtab.controllers.eno.controller import by_dependency, compositions
from trimtab.controllers.eno.dependencies import waiting_to_delete, waiting_to_synthesize
from trimtab.controllers.eno.lookup import look_up, synthesizer_of
from trimtab.controllers.eno.models import (
    Composition,
    ResourceSlice,
    Simplified,
    SliceReference,
    Symphony,
    Synthesis,
)
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.portable.slicing import is_authentic
from trimtab.controllers.eno.resources.progress import Progress, advance
from trimtab.controllers.eno.status import rolled_up, simplified, whole_seconds

SLICE_GRACE_SECONDS = 5
LONGEST_WAIT_SECONDS = 3600


@compositions.reconcile
def reconcile(composition: Composition, ctx: Context) -> Requeue | None:
    may_wait = composition.spec.depends_on and authorization.is_approved(composition, ctx)
    get = partial(look_up, ctx, Composition)
    waiting = waiting_to_synthesize(composition, get) if may_wait else None
    progress = _follow(composition.with_status(dependency_status=waiting), ctx, deleting=False)
    wait = _heal(composition, ctx) if progress.states is None else progress.wait
    return Requeue(after=wait) if wait < math.inf else None


@compositions.finalize(keys.FINALIZER)
def finalize(composition: Composition, ctx: Context) -> Requeue | None:
    if _is_abandoned(composition, ctx):
        return None
    if flight := composition.active:
        canceled = flight.model_copy(update={"canceled": whole_seconds(ctx.now)})
        composition = composition.with_status(in_flight_synthesis=canceled)

    current = composition.current
    # Deletion raises the generation, so only `_for_deletion` can have caught up with it.
    if not current or current.observed_composition_generation != composition.generation:
        dependents = [
            each
            for each in ctx.find(by_dependency, str(composition.key), namespace="")
            if each.namespace == composition.namespace or authorization.is_approved(each, ctx)
        ]
        waiting = waiting_to_delete(composition, dependents, partial(look_up, ctx, Composition))
        composition = composition.with_status(dependency_status=waiting)
        if waiting:
            progress = _follow(composition, ctx, deleting=False)
            return Requeue(after=min(progress.wait, LONGEST_WAIT_SECONDS))
        if current is None:
            return None
        last = composition.with_status(current_synthesis=_for_deletion(current, composition, ctx))
        composition = _report(last, Progress([]), ctx)

    if composition.labels.get(keys.SYMPHONY_DELETING) == "true":
        return None
    progress = _follow(composition, ctx, deleting=True)
    if all(each.reconciled and each.deleted for each in progress.states or []):
        return None
    return Requeue(after=min(progress.wait, LONGEST_WAIT_SECONDS))


def _is_abandoned(composition: Composition, ctx: Context) -> bool:
    """Whether it asks to go without any clean-up once its Symphony has gone, and that has."""
    owner = next(iter(composition.symphonies), None)
    if owner is None or composition.annotations.get(keys.FORCE_DELETE) != "true":
        return False
    symphony = look_up(ctx, Symphony, Key(composition.namespace, owner["name"]), live=True)
    return symphony is None or symphony.uid != owner["uid"]


def _for_deletion(current: Synthesis, composition: Composition, ctx: Context) -> Synthesis:
    """The same slices as a new synthesis, for which no pod runs."""
    kept = [SliceReference(name=each.name) for each in _slices_of(composition, ctx)]
    fresh = {"uuid": str(uuid4()), "synthesized": whole_seconds(ctx.now), "resource_slices": kept}
    generation = {"observed_composition_generation": composition.generation}
    return current.model_copy(update={**fresh, **generation, "reconciled": None, "ready": None})


def _follow(composition: Composition, ctx: Context, *, deleting: bool) -> Progress:
    progress = Progress([])
    if current := composition.current:
        slices = _slices_of(composition, ctx)
        # Without every slice the order is unknown. A deletion cannot wait for one to come back.
        whole = deleting or len(slices) == len(current.slice_names)
        previous = partial(_previous_slices_of, composition, ctx)
        progress = Progress(None)
        if whole:
            progress = advance(composition, slices, previous, ctx, deleting=deleting)
        current = rolled_up(current, progress.states, ctx.now, deleting=deleting)
        composition = composition.with_status(current_synthesis=current)
    _report(composition, progress, ctx)
    return progress


def _slices_of(composition: Composition, ctx: Context) -> list[ResourceSlice]:
    """Of its current synthesis. One that someone has edited or replaced counts as lost."""
    names = composition.current.slice_names if composition.current else []
    found = filter(None, (_slice(Key(composition.namespace, name), ctx) for name in names))
    owner = composition.to_json()
    return [each for each in found if is_authentic(each.stored_json(), owner)]


def _previous_slices_of(composition: Composition, ctx: Context) -> list[ResourceSlice]:
    """They say which fields to remove, so they too must be as the executor stored them."""
    previous = composition.status.previous_synthesis
    return _slices_of(composition.with_status(current_synthesis=previous), ctx)


def _slice(key: Key, ctx: Context) -> ResourceSlice | None:
    """The commit can reach the cache before its slices, which are on another watch."""
    return look_up(ctx, ResourceSlice, key) or look_up(ctx, ResourceSlice, key, live=True)


def _report(composition: Composition, progress: Progress, ctx: Context) -> Composition:
    summary = simplified(composition, synthesizer_of(composition, ctx), progress.states or [])
    if not composition.terminating and (
        approval_error := authorization.approval_error(composition, ctx)
    ):
        summary = Simplified(status="AwaitingApproval", error=str(approval_error))
    return ctx.set_status(composition, composition.with_status(simplified=summary).status)


def _heal(composition: Composition, ctx: Context) -> float:
    """Ask for a synthesis in place of one that has lost a slice. Returns how long to wait first."""
    current = composition.current
    if not current or composition.in_flight or composition.ignores_side_effects:
        return math.inf
    age = (ctx.now - (current.synthesized or composition.created_at)).total_seconds()
    if age < SLICE_GRACE_SECONDS:
        return SLICE_GRACE_SECONDS - age
    ctx.patch(composition, {"metadata": {"annotations": {keys.FORCE_RESYNTHESIS: current.uuid}}})
    return math.inf
