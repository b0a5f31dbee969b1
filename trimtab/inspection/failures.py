"""Objects in trouble, grouped by cause. All pure."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from pydantic import BaseModel

from trimtab.kube.kinds import Key
from trimtab.store.history import Pass
from trimtab.store.status import Failing

CONFLICT_PATIENCE_SECONDS = 10
HOT_LOOP = "HotLoop"
MOST_HISTORIES_READ = 20


class Trouble(BaseModel):
    controller: str
    stuck: bool
    """It has failed for longer than `stuck_after`, or the controller's own test says so."""
    reason: str
    message: str
    """That of the first object."""
    location: str = ""
    """Of the error in the author's code, as `file:line in function`."""
    looping: bool = False
    """No reconcile fails, but each rewrites a field."""
    seconds: float | None
    objects: list[str]


def failing_groups(
    controller: str, failing: Iterable[Failing], stuck_after: float
) -> list[Trouble]:
    groups: dict[tuple[bool, str, str, str], list[tuple[Failing, str]]] = defaultdict(list)
    for each in failing:
        result, reason, error = (
            (each.last.result, each.last.reason, each.last.error) if each.last else ("", "", "")
        )
        if result != "conflict" or each.seconds > CONFLICT_PATIENCE_SECONDS:
            is_stuck, location = each.seconds > stuck_after, each.last.location if each.last else ""
            cause = is_stuck, reason or "unknown", location, _pattern(error, each.key)
            groups[cause].append((each, error))
    return [
        Trouble(
            controller=controller,
            stuck=stuck,
            reason=reason,
            message=members[0][1],
            location=location,
            seconds=max(each.seconds for each, _ in members),
            objects=[str(each.key) for each, _ in members],
        )
        for (stuck, reason, location, _), members in groups.items()
    ]


def rewritten_in(passes: Iterable[Pass]) -> str:
    """By the newest that says so. One that ended in a conflict does not."""
    return next((each.rewrote for each in passes if each.rewrote), "")


def looping_groups(
    controller: str, looping: Iterable[Failing], history_of: Callable[[Key], Sequence[Pass]]
) -> list[Trouble]:
    groups: dict[str, list[tuple[Failing, str]]] = defaultdict(list)
    reads_left = MOST_HISTORIES_READ
    for each in looping:
        field = each.last.rewrote if each.last else ""
        if not field and reads_left:
            field, reads_left = rewritten_in(history_of(each.key)), reads_left - 1
        groups[_pattern(field, each.key)].append((each, field))
    return [
        Trouble(
            controller=controller,
            stuck=False,
            looping=True,
            reason=HOT_LOOP,
            message=f"each reconcile rewrites {members[0][1] or 'a field'}",
            seconds=max(each.seconds for each, _ in members),
            objects=[str(each.key) for each, _ in members],
        )
        for members in groups.values()
    ]


def stuck_groups(controller: str, reasons: Mapping[Key, str]) -> list[Trouble]:
    groups: dict[str, list[Key]] = defaultdict(list)
    for key, why in reasons.items():
        groups[_pattern(why, key)].append(key)
    return [
        Trouble(
            controller=controller,
            stuck=True,
            reason="Stuck",
            message=reasons[keys[0]],
            seconds=None,
            objects=list(map(str, keys)),
        )
        for keys in groups.values()
    ]


def _pattern(message: str, key: Key) -> str:
    """What is left of a message without what differs from one object to the next."""
    names = "|".join(re.escape(part) for part in key if part)
    return re.sub(rf"(?<!\w)(?:{names})(?!\w)[\w.-]*|[\w-]*\d[\w-]*", "*", message)
