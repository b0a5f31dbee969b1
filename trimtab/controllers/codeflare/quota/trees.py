"""QuotaSubtrees, put together into trees. A node with a fault is left out, with all below it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from trimtab import Fault, Invalid, Key
from trimtab.controllers.codeflare import keys
from trimtab.controllers.codeflare.amounts import CPU, GPU, MEMORY, RESOURCES, Amount, units
from trimtab.controllers.codeflare.quota.models import Child, QuotaSubtree

UNLIMITED = 2**128
_WORDS = {"cpu": CPU, "memory": MEMORY, "gpu": GPU}


class QuotaNode(NamedTuple):
    name: str
    parent: str | None
    quota: Amount
    hard: bool = False


class Flaw(NamedTuple):
    subtree: Key
    node: str
    fault: Fault


@dataclass(frozen=True)
class Tree:
    name: str
    nodes: Mapping[str, QuotaNode]
    """Empty if it has no sound root."""
    leaves: frozenset[str]
    flaws: Sequence[Flaw] = field(default=())

    def path(self, leaf: str) -> Iterator[QuotaNode]:
        """Up to the root."""
        name: str | None = leaf
        while name is not None:
            yield self.nodes[name]
            name = self.nodes[name].parent

    def why_no_leaf(self, name: str) -> str:
        for flaw in self.flaws:
            if flaw.node == name and name not in self.nodes:
                return f"quota node {self.name}/{name} is unusable: {flaw.subtree}: {flaw.fault}"
        return f"quota tree {self.name} has no leaf {name}"


class _Declared(NamedTuple):
    subtree: Key
    field: str
    name: str
    parent: str | None
    limits: dict[str, int]
    hard: bool

    def flaw(self, problem: str) -> Flaw:
        return Flaw(self.subtree, self.name, Fault(self.field, f"node {self.name} {problem}"))


def trees_of(subtrees: Iterable[QuotaSubtree]) -> list[Tree]:
    by_tree = defaultdict(list)
    for subtree in sorted(subtrees, key=lambda each: each.key):
        if name := subtree.labels.get(keys.TREE):
            by_tree[name].append(subtree)
    return [_tree(name, by_tree[name]) for name in sorted(by_tree)]


def _tree(name: str, subtrees: Sequence[QuotaSubtree]) -> Tree:
    declared, flaws = _declared(subtrees)
    attached = _attached(declared.values())
    flaws += (
        each.flaw(_why_cut_off(each)) for each in declared.values() if each.name not in attached
    )
    limited = {resource for each in attached.values() for resource in each.limits}

    def node(each: _Declared) -> QuotaNode:
        quota = (each.limits.get(r, 0) if r in limited else UNLIMITED for r in RESOURCES)
        return QuotaNode(each.name, each.parent, Amount(*quota), each.hard)

    parents = {subtree.spec.parent for subtree in subtrees if subtree.spec.children}
    nodes = {each.name: node(each) for each in attached.values()}
    return Tree(name, nodes, frozenset(nodes.keys() - parents), flaws)


def _declared(subtrees: Sequence[QuotaSubtree]) -> tuple[dict[str, _Declared], list[Flaw]]:
    declared: dict[str, _Declared] = {}
    flaws = []
    for subtree in subtrees:
        for position, child in enumerate(subtree.spec.children):
            try:
                node = _read(subtree, child, f"spec.children[{position}]")
            except Invalid as error:
                flaws.append(Flaw(subtree.key, child.name or "", error.faults[0]))
                continue
            if (first := declared.setdefault(node.name, node)) is not node:
                flaws.append(node.flaw(f"is already declared by {first.subtree}"))
    return declared, flaws


def _read(subtree: QuotaSubtree, child: Child, where: str) -> _Declared:
    if not child.name:
        raise Invalid([Fault(f"{where}.name", "is required")])
    limits = {
        resource: units(resource, quantity, f"{where}.quotas.requests.{name}")
        for name, quantity in sorted(child.quotas.requests.items())
        for word, resource in _WORDS.items()
        if word in name.lower()
    }
    parent, hard = subtree.spec.parent or None, child.quotas.hard_limit
    return _Declared(subtree.key, where, child.name, parent, limits, hard)


def _attached(declared: Iterable[_Declared]) -> dict[str, _Declared]:
    children = defaultdict(list)
    for each in sorted(declared, key=lambda each: each.name):
        children[each.parent].append(each)
    reached = children[None][:1]
    for each in reached:  # It grows as it is read.
        reached += children[each.name]
    return {each.name: each for each in reached}


def _why_cut_off(node: _Declared) -> str:
    if node.parent is None:
        return "is a second root"
    return f"is cut off from the root: its parent {node.parent} is missing, unusable or in a cycle"
