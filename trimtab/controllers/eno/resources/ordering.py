"""Which resources may be worked on, given the state of those before them. All pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from trimtab.controllers.eno.hashing import fnv1
from trimtab.controllers.eno.portable.manifests import Identity
from trimtab.controllers.eno.resources.entries import Entry


def winners(entries: Iterable[Entry]) -> Mapping[Entry, Entry]:
    """For each entry, the one that counts among those that name the same object."""
    rivals: dict[tuple[bool, Identity], list[Entry]] = defaultdict(list)
    for each in entries:
        rivals[each.is_patch, each.identity].append(each)
    chosen: dict[Entry, Entry] = {}
    for group in rivals.values():
        winner = max(group, key=lambda each: fnv1(each.text)) if group[1:] else group[0]
        chosen |= dict.fromkeys(group, winner)
    return chosen


def waves(entries: Sequence[Entry], *, deleting: bool) -> Iterator[Sequence[Entry]]:
    """Yields what is unblocked. It is lazy, so work on one wave may unblock the next."""
    return _to_delete(entries) if deleting else _to_apply(entries)


def _to_apply(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    definitions = {each.defines: each for each in entries if each.defines}
    groups = _grouped((each.readiness_group, each) for each in entries)
    patched = _taken_over(groups)
    for group in groups:
        members = [each for each in group if each not in patched]
        yield [each for each in members if each.identity[:2] not in definitions]
        custom = ((each, definitions.get(each.identity[:2])) for each in members)
        yield [each for each, definition in custom if definition and definition.state.ready]
        if not all(each.state.ready for each in group):
            return


def _taken_over(groups: Sequence[Sequence[Entry]]) -> set[Entry]:
    """Objects that an unblocked Patch changes. Applying them again would undo it."""
    earlier: dict[Identity, Entry] = {}
    patched = set()
    for group in groups:
        patched |= {earlier[e.identity] for e in group if e.is_patch and e.identity in earlier}
        earlier |= {each.identity: each for each in group if not each.is_patch}
        if not all(each.state.ready for each in group):
            break
    return patched


def _to_delete(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    yield [each for each in entries if each.deletion_group is None]
    numbered = ((e.deletion_group, e) for e in entries if e.deletion_group is not None)
    for group in _grouped(numbered):
        yield group
        if not all(each.state.deleted for each in group):
            return


def _grouped(numbered: Iterable[tuple[int, Entry]]) -> list[list[Entry]]:
    groups: dict[int, list[Entry]] = defaultdict(list)
    for number, entry in numbered:
        groups[number].append(entry)
    return [groups[number] for number in sorted(groups)]
