"""What admission knows of a wrapper, and the choosing of those that give way. All pure."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from trimtab import Key
from trimtab.controllers.codeflare.amounts import Amount


class Taint(NamedTuple):
    key: str
    value: str
    effect: str


class Toleration(NamedTuple):
    key: str
    value: str
    effect: str
    operator: str

    def covers(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect):
            return False
        if self.operator == "Exists":
            return self.key in ("", taint.key)
        return (self.key, self.value) == (taint.key, taint.value)


Taints = frozenset[Taint]
"""Nodes with the same taints are one pool of capacity."""


class Request(NamedTuple):
    """Equal requests get equal answers."""

    demand: Amount
    priority: int = 0
    leaves: tuple[tuple[str, str], ...] = ()
    """Pairs of a tree and a node."""
    tolerations: frozenset[Toleration] = frozenset()

    def leaf_in(self, tree: str) -> str | None:
        return next((leaf for name, leaf in self.leaves if name == tree), None)


@dataclass(frozen=True, eq=False)
class Holder:
    """An admitted wrapper."""

    key: Key
    request: Request
    since: float
    reserved: Amount
    """The part of its demand that no pod has taken up yet."""
    bound: Mapping[Taints, Amount] = field(default_factory=dict)
    evictable: bool = True


@dataclass(frozen=True, eq=False)
class Waiter:
    key: Key
    request: Request
    rank: float
    """Its effective priority."""
    first_seen: float
    evicted_at: float | None = None
    head_since: float | None = None
    refused: bool = False
    """It has had its turn at the head, and holds nobody up again."""


class Shortage(NamedTuple):
    of: Literal["capacity", "quota"]
    text: str


def expendable_first(holders: Iterable[Holder]) -> list[Holder]:
    return sorted(holders, key=lambda each: (each.request.priority, -each.since, each.key))


def just_enough(
    holders: Sequence[Holder], frees: Callable[[Holder], Amount], demand: Amount, available: Amount
) -> list[Holder] | None:
    """The first holders whose going makes `demand` fit, less any that can be spared after all."""
    chosen: list[Holder] = []
    for holder in holders:
        if demand.fits(available):
            break
        chosen.append(holder)
        available += frees(holder)
    if not demand.fits(available):
        return None
    for holder in chosen[::-1]:
        if demand.fits(available - frees(holder)):
            chosen.remove(holder)
            available -= frees(holder)
    return chosen
