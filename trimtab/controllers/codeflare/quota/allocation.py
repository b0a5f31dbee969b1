"""Where each admitted wrapper is held in one tree. All pure.

A wrapper is held at one node between its leaf and the root, and counts there and on every node
above. Held above its leaf, it is borrowing.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from trimtab.controllers.codeflare.amounts import Amount
from trimtab.controllers.codeflare.quota.trees import QuotaNode, Tree
from trimtab.controllers.codeflare.workloads import Holder, Request, expendable_first, just_enough


class Placement(NamedTuple):
    node: QuotaNode
    pushed: Mapping[Holder, str | None]
    """Those that make way, and the node that each goes up to. `None` is out of the root."""


class Blocked(NamedTuple):
    node: QuotaNode


class Allocation:
    def __init__(self, tree: Tree, holders: Iterable[Holder]) -> None:
        """Nothing is stored of who is held where: it follows from the order of admission."""
        self.tree = tree
        self._places: dict[Holder, str] = {}
        self._held: dict[str, set[Holder]] = defaultdict(set)
        self._available = {name: node.quota for name, node in tree.nodes.items()}
        for holder in sorted(holders, key=lambda each: (each.since, each.key)):
            self.add(holder)

    def available_at(self, node: QuotaNode) -> Amount:
        return self._available[node.name]

    def place_of(self, holder: Holder) -> str | None:
        return self._places.get(holder)

    def add(self, holder: Holder) -> None:
        """One that no longer fits, because quotas have shrunk, is held at its leaf."""
        leaf = holder.request.leaf_in(self.tree.name)
        if leaf is None or leaf not in self.tree.leaves:
            return
        found = self.place(holder.request, leaf, evicting=False)
        if isinstance(found, Blocked):
            found = Placement(self.tree.nodes[leaf], {})
        for pushed, node in found.pushed.items():
            self._move(pushed, node)
        self._move(holder, found.node.name)

    def place(self, request: Request, leaf: str, *, evicting: bool) -> Placement | Blocked:
        """The lowest node that has room, or can be given it, as can all above. Changes nothing."""
        found: Placement | None = None
        capped = False
        for node in self.tree.path(leaf):
            capped = capped or node.hard
            pushed = self._make_room(node, request, found, evicting)
            if pushed is not None:
                home, earlier = found or (node, {})
                found = Placement(home, {**earlier, **dict.fromkeys(pushed, node.parent)})
            elif capped:
                return Blocked(node)
            else:
                found = None
        return found or Blocked(node)

    def outranked(self, request: Request, leaf: str, blocked: Blocked) -> list[Holder]:
        """Holders of lower priority whose eviction would unblock a request, from the top down."""
        below = takewhile(lambda node: node is not blocked.node, self.tree.path(leaf))
        candidates = [
            holder
            for node in (blocked.node, *reversed(list(below)))
            for holder in expendable_first(self._held[node.name])
            if holder.evictable and holder.request.priority < request.priority
        ]
        return self._enough(candidates, request, blocked.node) or []

    def _make_room(
        self, node: QuotaNode, request: Request, below: Placement | None, evicting: bool
    ) -> list[Holder] | None:
        if request.demand.fits(self.available_at(node)):
            return []
        is_root = node.parent is None
        can_push = evicting if is_root else not node.hard
        if not can_push:
            return None
        if below:
            # The request is within its own quota, so it displaces borrowers of any priority.
            arrivals = {holder for holder, to in below.pushed.items() if to == node.name}
            holders = self._held[node.name] | arrivals
        else:
            holders = {h for h in self._held[node.name] if h.request.priority < request.priority}
        movable = (holder for holder in holders if holder.evictable or not is_root)
        return self._enough(expendable_first(movable), request, node)

    def _enough(
        self, holders: Sequence[Holder], request: Request, node: QuotaNode
    ) -> list[Holder] | None:
        return just_enough(
            holders, lambda h: h.request.demand, request.demand, self.available_at(node)
        )

    def _move(self, holder: Holder, to: str | None) -> None:
        if (old := self._places.pop(holder, None)) is not None:
            self._held[old].remove(holder)
            for node in self.tree.path(old):
                self._available[node.name] += holder.request.demand
        if to is not None:
            self._places[holder] = to
            self._held[to].add(holder)
            for node in self.tree.path(to):
                self._available[node.name] -= holder.request.demand
