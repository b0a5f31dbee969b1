"""Who waits for whom: dependents to be synthesized, and dependencies to be deleted."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from trimtab import Key
from trimtab.controllers.eno.models import Blocker, Composition, DependencyStatus

T = TypeVar("T")
Lookup = Callable[[Key], Composition | None]


def waiting_to_synthesize(composition: Composition, get: Lookup) -> DependencyStatus | None:
    found = _ancestors(composition, get)
    if composition.key in caught_in_cycles({key: _needs(each) for key, each in found.items()}):
        return DependencyStatus(blocked=True, reason="CircularDependency")
    blockers = [
        _blocker(key, "DependencyNotReady" if key in found else "DependencyNotFound")
        for key in _needs(composition)
        if not (key in found and (current := found[key].current) and current.ready)
    ]
    return _blocked("WaitingOnDependencies", blockers)


def waiting_to_delete(
    composition: Composition, dependents: Iterable[Composition], get: Lookup
) -> DependencyStatus | None:
    """Members of a cycle do not wait for each other, or none could ever go."""
    cycle = _ancestors(composition, get)
    blockers = [_blocker(e.key, "DependentNotDeleted") for e in dependents if e.key not in cycle]
    return _blocked("WaitingOnDependents", blockers[:50])


def caught_in_cycles(needs: Mapping[T, Sequence[T]]) -> set[T]:
    """Those in a cycle, or behind one."""
    caught, sorter = set(needs), TopologicalSorter(needs)
    with suppress(CycleError):
        sorter.prepare()
    while free := sorter.get_ready():
        caught.difference_update(free)
        sorter.done(*free)
    return caught


def _ancestors(composition: Composition, get: Lookup) -> dict[Key, Composition]:
    """The Composition, and each that exists of those it depends on, however indirectly."""
    found, pending = {composition.key: composition}, _needs(composition)
    while pending:
        key = pending.pop()
        if key not in found and (other := get(key)):
            found[key] = other
            pending += _needs(other)
    return found


def _needs(composition: Composition) -> list[Key]:
    return [each.key for each in composition.spec.depends_on]


def _blocker(key: Key, reason: str) -> Blocker:
    return Blocker(name=key.name, namespace=key.namespace or None, reason=reason)


def _blocked(reason: str, blockers: list[Blocker]) -> DependencyStatus | None:
    return DependencyStatus(blocked=True, reason=reason, blocked_by=blockers) if blockers else None
