"""Finds the fields that the API server refused as unknown, in its message and in a body. Pure."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from trimtab.kube.schema import Schema

_NAMED = r'(?:json patch )?unknown field "((?:[^"\\]|\\.)*)"'
_STRICT = re.compile(rf"strict decoding error: (?:{_NAMED}(?:, )?)+$")
UNTYPED_APPLY = "failed to create typed patch object"
_UNDECLARED = re.compile(r"(?:\): |^  )\.(.*): field not declared in schema$", re.MULTILINE)
_ITEM = re.compile(r'\[(?:"(?:[^"\\]|\\.)*"|[^]"])*\]')


def named_in(message: str) -> list[str]:
    """An apply is refused in other words than the other verbs, and with status 500."""
    if message.startswith(UNTYPED_APPLY):
        return _UNDECLARED.findall(message)
    refusal = None if message.startswith("admission webhook") else _STRICT.search(message)
    return re.findall(_NAMED, refusal[0]) if refusal else []


def is_declared(field: str, schema: Schema) -> bool:
    """Whether the schema has a place for it, so that it is no misspelling."""
    return _has_place(_ITEM.sub("", field).split("."), schema)


def _has_place(steps: Sequence[str], schema: Schema) -> bool:
    while schema.type == "array":
        schema = schema.element
    if not (steps and schema.type):
        return True
    if schema.is_struct:
        return steps[0] in schema.fields and _has_place(steps[1:], schema.field(steps[0]))
    if not schema.element.is_struct:
        return True
    # A map's key may hold dots.
    return any(_has_place(steps[taken:], schema.element) for taken in range(1, len(steps)))


def without(body: Any, fields: Collection[str]) -> Any:
    """A field that is unknown in one item of a list goes from all of them."""
    return _pruned(body, "", {"." + _ITEM.sub("", field) for field in fields})


def _pruned(value: Any, path: str, unwanted: Collection[str]) -> Any:
    if isinstance(value, list):
        return [_pruned(item, path, unwanted) for item in value]
    if not isinstance(value, dict):
        return value
    below = ((name, f"{path}.{name}") for name in value)
    return {name: _pruned(value[name], at, unwanted) for name, at in below if at not in unwanted}
