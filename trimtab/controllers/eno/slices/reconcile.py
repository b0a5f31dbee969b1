"""Deletes a ResourceSlice once it is unused, and lets it go once it is not needed."""

from trimtab import Context, Key, Namespace, Requeue
from trimtab.controllers.eno.lookup import look_up
from trimtab.controllers.eno.models import Composition, ResourceSlice
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.slices.controller import slices

GRACE_SECONDS = 5
RECHECK_SECONDS = 60


@slices.reconcile
def collect(resource_slice: ResourceSlice, ctx: Context) -> Requeue | None:
    if not resource_slice.owner_uid or is_used(resource_slice, _owner(resource_slice, ctx)):
        return None
    age = (ctx.now - resource_slice.created_at).total_seconds()
    if age < GRACE_SECONDS:
        return Requeue(after=GRACE_SECONDS - age)
    if is_used(resource_slice, _owner(resource_slice, ctx, live=True)):
        return Requeue(after=GRACE_SECONDS)
    ctx.delete(resource_slice)
    return None


@slices.finalize(keys.FINALIZER)
def release(resource_slice: ResourceSlice, ctx: Context) -> Requeue | None:
    owner = _owner(resource_slice, ctx, live=True)
    current = owner.current if owner and owner.is_managed else None
    if not (owner and current and resource_slice.name in current.slice_names):
        return None
    # A deletion, begun or about to be, learns from the slices what to delete.
    needed = not current.reconciled or owner.terminating or _in_dying_namespace(owner, ctx)
    return Requeue(after=RECHECK_SECONDS) if needed else None


def is_used(resource_slice: ResourceSlice, owner: Composition | None) -> bool:
    if owner is None:
        return False
    if owner.in_flight and owner.in_flight.uuid == resource_slice.spec.synthesis_uuid:
        return True
    kept = filter(None, (owner.current, owner.status.previous_synthesis))
    return any(resource_slice.name in each.slice_names for each in kept)


def _owner(resource_slice: ResourceSlice, ctx: Context, live: bool = False) -> Composition | None:
    for reference in resource_slice.metadata.get("ownerReferences") or []:
        if reference["uid"] == resource_slice.owner_uid:
            found = look_up(
                ctx, Composition, Key(resource_slice.namespace, reference["name"]), live=live
            )
            return found if found and found.uid == reference["uid"] else None
    return None


def _in_dying_namespace(composition: Composition, ctx: Context) -> bool:
    namespace = ctx.get(Namespace, composition.namespace)
    return namespace is not None and namespace.terminating
