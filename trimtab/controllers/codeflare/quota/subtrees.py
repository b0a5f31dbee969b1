"""Tells a QuotaSubtree's owner, by an Event, of nodes that are left out of their tree."""

from trimtab import Context, Controller, Requeue
from trimtab.controllers.codeflare import keys
from trimtab.controllers.codeflare.config import CodeFlareSettings
from trimtab.controllers.codeflare.controller import wrappers
from trimtab.controllers.codeflare.quota import guard
from trimtab.controllers.codeflare.quota.models import QuotaSubtree
from trimtab.controllers.codeflare.quota.trees import trees_of

REMIND_SECONDS = 600

subtrees = Controller("codeflare-quota", QuotaSubtree, parent=wrappers)
subtrees.authorize(
    "guard.quotasubtrees.quota.codeflare.dev",
    fields=guard.its_part_of_a_tree,
    begun=lambda subtree: True,
    describe=lambda subtree: f"changes the tree {subtree.labels[keys.TREE]}",
    enabled=lambda settings: settings.guard,
)(guard.may_change_trees)


@subtrees.reconcile
def reconcile(subtree: QuotaSubtree, ctx: Context) -> Requeue | None:
    name = subtree.labels.get(keys.TREE)
    if not (name and ctx.settings(CodeFlareSettings).mcad.quota_enabled):
        return None
    trees = trees_of(guard.approved(ctx.list(QuotaSubtree, {keys.TREE: name}, namespace=""), ctx))
    faults = [str(f.fault) for tree in trees for f in tree.flaws if f.subtree == subtree.key]
    if not faults:
        return None
    ctx.event(subtree, "InvalidQuota", "; ".join(faults), warning=True)
    return Requeue(after=REMIND_SECONDS)
