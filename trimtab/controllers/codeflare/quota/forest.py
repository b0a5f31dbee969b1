"""What all trees together say to a request. All pure."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from trimtab.controllers.codeflare.quota.allocation import Allocation, Blocked
from trimtab.controllers.codeflare.quota.trees import Tree
from trimtab.controllers.codeflare.workloads import Holder, Request, Shortage, expendable_first


class Forest:
    def __init__(self, trees: Sequence[Tree], holders: Iterable[Holder]) -> None:
        self._trees = trees
        self._holders = list(holders)
        self._allocations = [Allocation(tree, self._holders) for tree in trees]

    def add(self, holder: Holder) -> None:
        self._holders.append(holder)
        for allocation in self._allocations:
            allocation.add(holder)

    def without(self, victims: Collection[Holder]) -> "Forest":
        return Forest(self._trees, (each for each in self._holders if each not in victims))

    def shortage(self, request: Request) -> Shortage | None:
        """Of the first tree that does not take the request as things are."""
        for allocation, leaf in self._leaves(request):
            tree = allocation.tree
            if leaf not in tree.leaves:
                return Shortage("quota", tree.why_no_leaf(leaf))
            if isinstance(found := allocation.place(request, leaf, evicting=False), Blocked):
                node = (
                    f"{'hard ' if found.node.hard else ''}quota node {tree.name}/{found.node.name}"
                )
                lacking = request.demand.beyond(allocation.available_at(found.node))
                return Shortage("quota", f"{node} is short of {lacking}")
        return None

    def victims(self, request: Request) -> list[Holder] | None:
        """Those whose eviction makes every tree take the request, if there are such."""
        victims: set[Holder] = set()
        rest = self
        # A victim in one tree is freed in all, so the others are asked again.
        while rest.shortage(request):
            if not (named := set(rest._named_victims(request))):
                return None
            victims |= named
            rest = self.without(victims)
        return expendable_first(victims)

    def _named_victims(self, request: Request) -> Iterator[Holder]:
        for allocation, leaf in self._leaves(request):
            if leaf not in allocation.tree.leaves:
                continue
            found = allocation.place(request, leaf, evicting=True)
            if not isinstance(found, Blocked):
                yield from (holder for holder, to in found.pushed.items() if to is None)
            elif request.priority > 0:
                yield from allocation.outranked(request, leaf, found)

    def _leaves(self, request: Request) -> Iterator[tuple[Allocation, str]]:
        for allocation in self._allocations:
            if (leaf := request.leaf_in(allocation.tree.name)) is not None:
                yield allocation, leaf
