"""A QuotaSubtree changes the shares of every namespace, so it takes rights in all of them."""

from trimtab import Denied, Review, canonical
from trimtab.controllers.codeflare import keys
from trimtab.controllers.codeflare.quota.controller import subtrees
from trimtab.controllers.codeflare.quota.models import QuotaSubtree

ADMINISTRATORS_NAMESPACE = "kube-system"


def its_part_of_a_tree(subtree: QuotaSubtree) -> object:
    tree = subtree.labels.get(keys.TREE)
    needs_check = tree and subtree.namespace != ADMINISTRATORS_NAMESPACE
    return [tree, canonical(subtree.spec)] if needs_check else None


def may_change_trees(subtree: QuotaSubtree, review: Review[QuotaSubtree]) -> None:
    if not review.author.may("create", QuotaSubtree, namespace=ADMINISTRATORS_NAMESPACE):
        raise Denied(
            f"metadata.labels.{keys.TREE}: a tree spans all namespaces, and {review.author.name} "
            f"may not create quotasubtrees in {ADMINISTRATORS_NAMESPACE}"
        )


subtrees.authorize(
    "guard.quotasubtrees.quota.codeflare.dev",
    fields=its_part_of_a_tree,
    begun=lambda subtree: True,
    describe=lambda subtree: f"changes the tree {subtree.labels[keys.TREE]}",
    enabled=lambda settings: settings.guard,
)(may_change_trees)
