"""Tells a reconcile that can never converge from one that is merely busy. All pure.

A sound reconcile writes nothing in the pass that follows a write, since that pass sees the same
inputs. One that puts a random value or the time into an object rewrites the same field again.
"""

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from itertools import islice
from typing import Literal, NamedTuple

from trimtab.engine import children
from trimtab.engine.backend import Change
from trimtab.errors import field_path
from trimtab.kube.kinds import Key

HOT_AFTER = 10
FIRST_PAUSE_SECONDS = 0.5
RECENT_SECONDS = 30
MOST_FIELDS, MOST_DIFFERENCES, LONGEST_PATH = 8, 50, 200
WHOLE = "(it is deleted and created)"

Path = tuple[str | int, ...]
_BOOKKEEPING: Sequence[Path] = (
    ("metadata", "resourceVersion"),
    ("metadata", "generation"),
    ("metadata", "managedFields"),
    ("metadata", "annotations", children.INTENT),
)


class Harm(IntEnum):
    OWN = 0
    """The reconciled object itself, whose event wakes nobody."""
    OTHER = 1
    PODS = 2
    """A field of a pod template."""


class Rewrite(NamedTuple):
    harm: Harm
    object: str
    """As the cause of a pass names it."""
    field: str


class Loop(NamedTuple):
    """What a key's latest passes rewrote. It is kept unsealed, so fields appear as digests."""

    repeats: int = 0
    fields: Sequence[str] = ()
    objects: str = ""
    object: str = ""
    harm: Harm = Harm.OWN
    at: float = 0
    spec: str = ""
    """Of the reconciled object, after those passes."""
    events: Literal["", "own", "other"] = ""
    """Since then: none, only those of `object`, or others too."""

    @property
    def is_hot(self) -> bool:
        return self.repeats >= HOT_AFTER

    def is_reported(self, result: str) -> bool:
        """One that notes the time of its own poll soon runs only as often as its author asked."""
        return self.is_hot and not (self.harm == Harm.OWN and result == "requeue_after")

    @property
    def pause(self) -> float:
        """For which events wait, up to `max_backoff`. The queue slows `OWN` rewrites itself."""
        if not self.is_hot or self.harm == Harm.OWN:
            return 0
        return FIRST_PAUSE_SECONDS * 2.0 ** min(self.repeats - HOT_AFTER, 20)


def after_claim(
    loop: Loop,
    passes: Sequence[Sequence[Change]],
    primary: str,
    now: float,
    digest: Callable[[object], str],
) -> tuple[Loop, Rewrite | None]:
    """`passes` has the changes of each. Also returns the field that the last one wrote again."""
    is_stale = not loop.is_hot and now - loop.at > RECENT_SECONDS
    if is_stale or (loop.harm == Harm.OWN and loop.events):
        loop = Loop()
    again = None
    for number, changes in enumerate(filter(None, passes)):
        rewrites = sorted(_rewrites(changes, primary), key=lambda each: -each.harm)[:MOST_FIELDS]
        fields = [digest(each[1:]) for each in rewrites]
        objects = digest(sorted({name_of(each) for each in changes}))
        again = next((r for r, f in zip(rewrites, fields, strict=True) if f in loop.fields), None)
        repeats = loop.repeats + _counts(loop, again, objects, number > 0) if again else 0
        worst = again or next(iter(rewrites), Rewrite(Harm.OWN, "", ""))
        loop = Loop(repeats, fields, objects, worst.object, worst.harm, now)
    return loop, again


def _counts(loop: Loop, again: Rewrite, objects: str, is_follow_up: bool) -> bool:
    if again.harm == Harm.PODS:
        return is_follow_up or loop.is_hot or loop.events != "other"
    makes_progress = objects != loop.objects
    return not makes_progress and (is_follow_up or loop.is_hot or not loop.events)


def name_of(change: Change) -> str:
    where = f" in {change.context}" if change.context else ""
    return f"{change.kind.name} {Key.of(change.after)}{where}"


def _rewrites(changes: Sequence[Change], primary: str) -> Iterator[Rewrite]:
    for change in changes:
        name = name_of(change)
        if change.before is None or change.gone:
            yield Rewrite(Harm.OTHER, name, WHOLE)
            continue
        for path in islice(_differences(change.before, change.after, ()), MOST_DIFFERENCES):
            harm = Harm.OWN if name == primary else Harm.OTHER
            is_in_template = path[0] == "spec" and "template" in path
            yield Rewrite(
                Harm.PODS if is_in_template else harm, name, field_path(path)[:LONGEST_PATH]
            )


def _differences(before: object, after: object, path: Path) -> Iterator[Path]:
    if before == after or path in _BOOKKEEPING:
        return
    if isinstance(before, dict | None) and isinstance(after, dict | None):
        old, new = before or {}, after or {}
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), (*path, name))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _differences(*pair, (*path, index))
    else:
        yield path
