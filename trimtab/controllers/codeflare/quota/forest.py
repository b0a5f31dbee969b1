"""What all trees together say to a claim. All pure."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from trimtab.controllers.codeflare.claims import Claim, Holder, Shortage, expendable_first
from trimtab.controllers.codeflare.quota.holdings import Blocked, Holdings
from trimtab.controllers.codeflare.quota.trees import Tree


class Forest:
    def __init__(self, trees: Sequence[Tree], holders: Iterable[Holder]) -> None:
        self._trees = trees
        self._holders = list(holders)
        self._holdings = [Holdings(tree, self._holders) for tree in trees]

    def add(self, holder: Holder) -> None:
        self._holders.append(holder)
        for holdings in self._holdings:
            holdings.add(holder)

    def without(self, victims: Collection[Holder]) -> "Forest":
        return Forest(self._trees, (each for each in self._holders if each not in victims))

    def shortage(self, claim: Claim) -> Shortage | None:
        """Of the first tree that does not take the claim as things are."""
        for holdings, leaf in self._leaves(claim):
            tree = holdings.tree
            if leaf not in tree.leaves:
                return Shortage("quota", tree.why_no_leaf(leaf))
            if isinstance(found := holdings.place(claim, leaf, evicting=False), Blocked):
                node = (
                    f"{'hard ' if found.node.hard else ''}quota node {tree.name}/{found.node.name}"
                )
                lacking = claim.demand.beyond(holdings.room_at(found.node))
                return Shortage("quota", f"{node} is short of {lacking}")
        return None

    def victims(self, claim: Claim) -> list[Holder] | None:
        """Those whose eviction makes every tree take the claim, if there are such."""
        victims: set[Holder] = set()
        rest = self
        # A victim in one tree is freed in all, so the others are asked again.
        while rest.shortage(claim):
            if not (named := set(rest._named_victims(claim))):
                return None
            victims |= named
            rest = self.without(victims)
        return expendable_first(victims)

    def _named_victims(self, claim: Claim) -> Iterator[Holder]:
        for holdings, leaf in self._leaves(claim):
            if leaf not in holdings.tree.leaves:
                continue
            found = holdings.place(claim, leaf, evicting=True)
            if not isinstance(found, Blocked):
                yield from (holder for holder, to in found.pushed.items() if to is None)
            elif claim.priority > 0:
                yield from holdings.outranked(claim, leaf, found)

    def _leaves(self, claim: Claim) -> Iterator[tuple[Holdings, str]]:
        for holdings in self._holdings:
            if (leaf := claim.leaf_in(holdings.tree.name)) is not None:
                yield holdings, leaf
