"""Tells a QuotaSubtree's owner, by an Event, of nodes that are left out of their tree."""

from trimtab import Context, Requeue
from trimtab.controllers.codeflare import keys
from trimtab.controllers.codeflare.quota.controller import subtrees
from trimtab.controllers.codeflare.quota.models import QuotaSubtree
from trimtab.controllers.codeflare.quota.trees import trees_of
from trimtab.controllers.codeflare.settings import CodeFlareSettings

REMIND_SECONDS = 600


@subtrees.reconcile
def reconcile(subtree: QuotaSubtree, ctx: Context) -> Requeue | None:
    name = subtree.labels.get(keys.TREE)
    if not (name and ctx.settings(CodeFlareSettings).mcad.quota_enabled):
        return None
    members = ctx.list(QuotaSubtree, {keys.TREE: name}, namespace="")
    trees = trees_of(filter(ctx.is_approved, members))
    faults = [str(f.fault) for tree in trees for f in tree.flaws if f.subtree == subtree.key]
    if not faults:
        return None
    ctx.event(subtree, "InvalidQuota", "; ".join(faults), warning=True)
    return Requeue(after=REMIND_SECONDS)
