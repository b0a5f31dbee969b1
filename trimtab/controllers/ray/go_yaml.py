"""YAML in a text field, read as Go's sigs.k8s.io/yaml reads it.

Go's scanner is libyaml's, which allows tabs where PyYAML's own does not. Values are built from its
events, since Go has other rules for scalars, and a few aliases can stand for billions of values.
"""

import base64
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from trimtab import JSON, Fault, Invalid

MAX_CHARACTERS = 256 * 1024
MAX_ALIASED_CHARACTERS = 4 * MAX_CHARACTERS
MAX_VALUES = 50_000
MAX_DEPTH = 64

_TAG = "tag:yaml.org,2002:"
_TYPES = {"int": int, "float": int | float, "bool": bool, "null": type(None)}
_MEANINGS = {
    "y yes true on": True,
    "n no false off": False,
    "null ~": None,
    ".inf +.inf -.inf .nan": math.nan,
}
_WORDS = {"": None, ".Inf": math.nan, "+.Inf": math.nan, "-.Inf": math.nan, ".NaN": math.nan} | {
    spelt: value
    for words, value in _MEANINGS.items()
    for word in words.split()
    for spelt in (word, word.capitalize(), word.upper())
}
_INTEGER = re.compile(
    r"[-+]?(0[bB][01]+|0[oO][0-7]+|0[xX][0-9a-fA-F]+|(?P<octal>0[0-7]*)|[1-9][0-9]*)"
)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_JSON = "holds a value that JSON cannot"
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"


def parse_mapping(text: str | None, field: str) -> JSON:
    """Raises `Invalid`, without quoting the text: it may hold credentials."""
    try:
        return _first_document(text or "")
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        last = len((text or "").splitlines())
        problem = "is not valid YAML" + (f" at line {min(mark.line + 1, last)}" if mark else "")
    except _Refused as error:
        problem = str(error)
    except ValueError:
        problem = _NOT_JSON
    raise Invalid([Fault(field, problem)])


class _Refused(Exception):
    pass


class _Anchored(NamedTuple):
    value: Any
    values: int
    characters: int
    depth: int


def _first_document(text: str) -> JSON:
    if len(text) > MAX_CHARACTERS:
        raise _Refused(f"is longer than {MAX_CHARACTERS} characters")
    events = yaml.parse(text, yaml.CSafeLoader)
    root = next((each for each in events if isinstance(each, yaml.NodeEvent)), None)
    document = _Builder(events).value(root, 0) if root else None
    if not isinstance(document, dict | None):
        raise _Refused("must be a mapping")
    return dict(json.loads(json.dumps(document or {}, allow_nan=False)))


class _Builder:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        self._anchors: dict[str | None, _Anchored] = {}
        self._values = self._characters = self._deepest = 0

    def value(self, event: yaml.NodeEvent, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if (found := self._anchors.get(event.anchor)) is None:
                raise _Refused("has an alias that no anchor before it defines")
            self._spend(found.values, found.characters, depth + found.depth)
            return found.value
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = depth
        self._anchors[event.anchor] = _Anchored(None, 0, 0, MAX_DEPTH)  # Until it is complete.
        value = self._written_out(event, depth)
        spent = self._values - values, self._characters - characters, self._deepest - depth
        self._anchors[event.anchor] = _Anchored(value, *spent)
        self._deepest = max(deepest, self._deepest)
        return value

    def _written_out(self, event: yaml.NodeEvent, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            self._spend(1, len(event.value), depth)
            return _scalar(event)
        self._spend(1, 0, depth)
        members = self._members()
        if isinstance(event, yaml.SequenceStartEvent):
            return [self.value(each, depth + 1) for each in members]
        mapping: JSON = {}
        for key in members:
            name, value = self.value(key, depth + 1), self.value(next(members), depth + 1)
            is_merge = name == "<<" and isinstance(key, yaml.ScalarEvent) and key.implicit[0]
            mapping |= _to_merge(value) if is_merge else {_key(name): value}
        return mapping

    def _members(self) -> Iterator[yaml.NodeEvent]:
        while isinstance(event := next(self._events), yaml.NodeEvent):
            yield event

    def _spend(self, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise _Refused(_TOO_DEEP)
        if self._characters > MAX_ALIASED_CHARACTERS:
            raise _Refused(f"has aliases that stand for over {MAX_ALIASED_CHARACTERS} characters")
        if self._values > MAX_VALUES:
            raise _Refused(f"holds more than {MAX_VALUES} values")


def _scalar(event: yaml.ScalarEvent) -> object:
    tag = (event.tag or "").removeprefix(_TAG)
    if tag == "binary":
        return base64.b64decode(event.value).decode()
    if tag not in _TYPES:
        return _plain(event.value) if event.implicit[0] and not tag else event.value
    if not isinstance(value := _plain(event.value), _TYPES[tag]):
        raise _Refused(_NOT_JSON)
    return value


def _plain(text: str) -> object:
    """Dates and `12:30` are text, `1e3` is a number, and `y` is true."""
    if text in _WORDS:
        return _WORDS[text]
    digits = text if text.startswith(("_", ".")) else text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        with suppress(ValueError):  # Thousands of digits.
            if -(2**63) <= (whole := int(digits, 8 if match["octal"] else 0)) < 2**64:
                return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return text


def _key(name: object) -> str:
    if not isinstance(name, str | int | float):
        raise _Refused(_NOT_JSON)
    return name if isinstance(name, str) else json.dumps(name)


def _to_merge(value: object) -> JSON:
    """Of several, the first wins."""
    sources = value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in sources):
        raise _Refused("can merge only mappings with <<")
    return {name: item for each in reversed(sources) for name, item in each.items()}
