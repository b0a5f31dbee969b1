"""Reads the annotation that holds a resource's overrides."""

import json
import re
from typing import Any, NamedTuple

MAX_STEPS = 64

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_QUOTED = r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """
_STEP = re.compile(
    rf"""\s* (?: \.\s* (?P<field>{_NAME})
               | \[\s* (?: (?P<all>\*)
                         | (?P<index>[0-9]{{1,9}})
                         | (?: (?P<by>{_NAME}) \s*=\s* )? (?P<text>{_QUOTED})
                       ) \s*\] )""",
    re.VERBOSE,
)


class Items(NamedTuple):
    """The items of a list whose `field` has this `value`, or all of them."""

    field: str = ""
    value: str = ""


Step = str | int | Items


class Override(NamedTuple):
    path: tuple[Step, ...]
    condition: str
    value: Any
    value_expression: str


def parse_overrides(text: str) -> list[Override]:
    """Raises `ValueError`, without quoting a value."""
    try:
        listed = json.loads(text) or []
    except (ValueError, RecursionError):
        raise ValueError("not JSON") from None
    if not (isinstance(listed, list) and all(isinstance(each, dict) for each in listed)):
        raise ValueError("must be a list of objects")
    return [_override(each) for each in listed]


def _override(fields: dict[str, Any]) -> Override:
    texts = [fields.get(name) or "" for name in ("path", "condition", "valueExpression")]
    if not all(isinstance(each, str) for each in texts):
        raise ValueError("path, condition and valueExpression must be strings")
    path, condition, expression = texts
    if expression and fields.get("value") is not None:
        raise ValueError(f"{path}: give value or valueExpression, not both")
    return Override(parse_path(path), condition, fields.get("value"), expression)


def parse_path(text: str) -> tuple[Step, ...]:
    text = text.strip()
    steps: list[Step] = []
    position = len("self")
    while match := _STEP.match(text, position):
        steps.append(_step(match))
        position = match.end()
    if not text.startswith("self") or position < len(text) or len(steps) > MAX_STEPS:
        raise ValueError(f"{text[:200]!r} is not a path such as self.spec.ports[name='web'].port")
    return tuple(steps)


def _step(match: re.Match[str]) -> Step:
    if quoted := match["text"]:
        text = quoted[1:-1].replace("\\" + quoted[0], quoted[0])
        return Items(match["by"], text) if match["by"] else text
    if match["index"]:
        return int(match["index"])
    return Items() if match["all"] else match["field"]
