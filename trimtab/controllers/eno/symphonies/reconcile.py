"""A Symphony's reconcile: observe its Compositions, bring them into line, and report on them."""

from collections.abc import Sequence

from trimtab import Conflict, Context, Requeue, merged, relayed
from trimtab.controllers.eno import authorization
from trimtab.controllers.eno.models import Composition, Symphony, Variation
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.symphonies.children import (
    annotation_removals,
    patch_for,
    resolvable,
    spec_for,
)
from trimtab.controllers.eno.symphonies.controller import symphonies
from trimtab.controllers.eno.symphonies.status import status_of
from trimtab.controllers.eno.variations import Members, specs_of, variations_of

RECHECK_SECONDS = 60


@symphonies.reconcile
def reconcile(symphony: Symphony, ctx: Context) -> None:
    home = symphony.namespace
    if any(authorization.asks_for_rights(spec, home, ctx) for spec in specs_of(symphony)):
        ctx.author(symphony)
    wanted = variations_of(symphony)
    members: dict[str, Composition] = {}
    for each in sorted(ctx.owned(Composition), key=lambda c: (c.terminating, c.created_at, c.name)):
        name = each.spec.synthesizer.name
        if name not in wanted or members.setdefault(name, each) is not each:
            ctx.delete(each)

    # An annotation that moves between variations is never on two at once.
    if not _remove_annotations(wanted, members, ctx):
        variations = list(resolvable(symphony, members))
        if any(each.synthesizer.name not in members for each in variations):
            _confirm_none_is_unseen(symphony, ctx)
        members |= {
            each.synthesizer.name: _keep(symphony, each, members, ctx) for each in variations
        }
        ctx.set_status(symphony, status_of(symphony, members))


@symphonies.finalize(keys.FINALIZER)
def finalize(symphony: Symphony, ctx: Context) -> Requeue | None:
    members = ctx.owned(Composition) or _owned_live(symphony, ctx)
    for each in members:
        ctx.patch(each, {"metadata": {"labels": {keys.SYMPHONY_DELETING: "true"}}})
        ctx.delete(each)
    return Requeue(after=RECHECK_SECONDS) if members else None


def _remove_annotations(wanted: dict[str, Variation], members: Members, ctx: Context) -> bool:
    removals = {name: annotation_removals(each, wanted[name]) for name, each in members.items()}
    for name, unwanted in removals.items():
        if unwanted:
            ctx.patch(members[name], {"metadata": {"annotations": dict.fromkeys(unwanted)}})
    return any(removals.values())


def _keep(symphony: Symphony, variation: Variation, members: Members, ctx: Context) -> Composition:
    name = variation.synthesizer.name
    member = members.get(name)
    spec = spec_for(symphony, variation, members)
    patch = patch_for(member, variation, spec)
    home = symphony.namespace
    if not member or authorization.checked_in(member.spec, home) != authorization.checked_in(
        spec, home
    ):
        patch = relayed(patch)
    if member:
        # One that is being deleted goes first, or it would delete what its successor applies.
        return member if member.terminating else ctx.patch(member, patch)
    body = merged({"metadata": {"generateName": f"{name}-"}}, patch)
    return ctx.fill_slot(name, Composition.from_json(body))


def _confirm_none_is_unseen(symphony: Symphony, ctx: Context) -> None:
    live = ctx.get(Symphony, symphony.name, live=True)
    if live is None or live.uid != symphony.uid or live.generation != symphony.generation:
        raise Conflict(f"Symphony {symphony.key} has changed")
    seen = {each.uid for each in ctx.owned(Composition)}
    if any(each.uid not in seen for each in _owned_live(symphony, ctx)):
        raise Conflict(f"Symphony {symphony.key} has a Composition that the cache lacks")


def _owned_live(symphony: Symphony, ctx: Context) -> Sequence[Composition]:
    return [each for each in ctx.list(Composition, live=True) if each.owner_uid == symphony.uid]
