"""Objects in trouble, grouped by cause. All pure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from pydantic import BaseModel

from trimtab.kube.kinds import Key
from trimtab.store.status import Failing

CONFLICT_PATIENCE_SECONDS = 10


class Trouble(BaseModel):
    controller: str
    stuck: bool
    """It has failed for longer than `stuck_after`, or the controller's own test says so."""
    reason: str
    message: str
    """That of the first object."""
    seconds: float | None
    objects: list[str]


def failing_groups(
    controller: str, failing: Iterable[Failing], stuck_after: float
) -> list[Trouble]:
    groups: dict[tuple[bool, str, str], list[tuple[Failing, str]]] = defaultdict(list)
    for each in failing:
        result, reason, error = (
            (each.last.result, each.last.reason, each.last.error) if each.last else ("", "", "")
        )
        if result != "conflict" or each.seconds > CONFLICT_PATIENCE_SECONDS:
            cause = each.seconds > stuck_after, reason or "unknown", _pattern(error, each.key)
            groups[cause].append((each, error))
    return [
        Trouble(
            controller=controller,
            stuck=stuck,
            reason=reason,
            message=members[0][1],
            seconds=max(each.seconds for each, _ in members),
            objects=[str(each.key) for each, _ in members],
        )
        for (stuck, reason, _), members in groups.items()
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
