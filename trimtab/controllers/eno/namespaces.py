"""Frees Eno's objects in a namespace that was deleted by force.

Nothing in an absent namespace can be updated, so their finalizers would stay for ever. It is
created again and deleted at once, and then ends in the usual way.
"""

import secrets
from collections.abc import Sequence

from trimtab import AlreadyExists, Context, Key, Namespace, Object, Requeue
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Composition, ResourceSlice, Symphony
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.settings import EnoSettings

EVERY_SECONDS = 60
REMEMBERED_SECONDS = 30 * 24 * 3600
REASON = {keys.PREFIX + "recreation-reason": "OrphanedResources"}
TOKEN = "trimtab/rescue"
"""Anyone who may edit a namespace could set `REASON`, so this tells the one that we created."""

_KINDS: Sequence[type[Object]] = (Symphony, Composition, ResourceSlice)
_RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


def _held(obj: Object) -> dict[str, int]:
    return {obj.namespace: 1} if keys.FINALIZER in obj.finalizers else {}


@compositions.total(Symphony)
def held_symphonies(symphony: Symphony) -> dict[str, int]:
    return _held(symphony)


@compositions.total(Composition)
def held_compositions(composition: Composition) -> dict[str, int]:
    return _held(composition)


@compositions.total(ResourceSlice)
def held_slices(resource_slice: ResourceSlice) -> dict[str, int]:
    return _held(resource_slice)


@compositions.sweep(every=lambda settings: EVERY_SECONDS * settings.cleans_namespaces)
def rescue_namespaces(ctx: Context) -> Requeue | None:
    if not ctx.settings(EnoSettings).cleans_namespaces:
        return None
    totals = held_symphonies, held_compositions, held_slices
    used = {name for total in totals for name in ctx.sums(total)}
    sound = {e.name for e in ctx.list(Namespace) if e.terminating or TOKEN not in e.annotations}
    waits = ctx.parallel(lambda name: _rescue(name, ctx), sorted(used - sound))
    wait = min(filter(None, waits), default=None)
    return Requeue(after=wait) if wait else None


compositions.cache(Namespace, fields=["metadata.annotations"])


@compositions.watch(
    Namespace,
    changes=lambda namespace: namespace.terminating,
    enabled=lambda settings: settings.cleans_namespaces,
)
def after_a_namespace(namespace: Namespace) -> list[Key]:
    return [compositions.key_of(rescue_namespaces)] if namespace.terminating else []


def _rescue(name: str, ctx: Context) -> float | None:
    """Returns how long to wait first."""
    note = f"rescue/{name}"
    known = ctx.shared(note) or {}
    namespace = ctx.get(Namespace, name, live=True)
    if namespace is None:
        listed = (each for kind in _KINDS for each in ctx.list(kind, namespace=name, live=True))
        orphans = [each for each in listed if _held(each)]
        if not orphans or any(map(ctx.is_paused, orphans)):
            return None
        newest = max(each.created_at for each in orphans)
        # Once only, or whoever can hold up a deletion could undo an administrator's every time.
        if newest.timestamp() <= known.get("rescued", 0):
            return None
        age = (ctx.now - newest).total_seconds()
        if (wait := ctx.settings(EnoSettings).ns_creation_grace_period - age) > 0:
            return wait
        known |= {"token": known.get("token") or secrets.token_hex(16), "for": newest.timestamp()}
        ctx.share(note, known, seconds=REMEMBERED_SECONDS)
        namespace = _created(name, known["token"], ctx)
    if namespace and "token" in known and namespace.annotations.get(TOKEN) == known["token"]:
        ctx.delete(namespace)
        ctx.share(note, {"rescued": known["for"]}, seconds=REMEMBERED_SECONDS)
        ctx.log.info("created and deleted a namespace, to free what it held", namespace=name)
    return None


def _created(name: str, token: str, ctx: Context) -> Namespace | None:
    """Its own labels are lost, and what is left in it may start pods in the moment that it has."""
    marks = REASON | {TOKEN: token}
    namespace = Namespace(metadata={"name": name, "annotations": marks, "labels": _RESTRICTED})
    try:
        return ctx.create(namespace, owned=False)
    except AlreadyExists:
        return None
