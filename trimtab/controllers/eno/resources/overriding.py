"""Changes a resource as its overrides ask, in the light of the live object."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from trimtab import JSON
from trimtab.controllers.eno.models import Composition
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.portable.manifests import annotations_of, shape_fault
from trimtab.controllers.eno.portable.overrides import Items, Override, Step, parse_overrides
from trimtab.controllers.eno.resources.expressions import evaluate


class _Skipped(Exception):
    """This override does not apply."""


def overridden(item: JSON, live: JSON | None, composition: Composition) -> JSON:
    overrides: list[Override] = []
    with suppress(ValueError):  # The executor refuses those, so only another's slice has one.
        overrides = parse_overrides(annotations_of(item).get(keys.OVERRIDES) or "[]")
    for each in overrides:
        with suppress(_Skipped):
            changed = with_value(item, each.path, _value_of(each, live, composition))
            item = item if shape_fault(changed) else changed
    return item


def _value_of(override: Override, live: JSON | None, composition: Composition) -> Any:
    def value_of(expression: str) -> Any:
        return evaluate(expression, live, composition, managed=is_managed(override.path, live))

    if override.condition and value_of(override.condition) is not True:
        raise _Skipped
    if not override.value_expression:
        return override.value
    value = value_of(override.value_expression) if live else None
    if value is None:
        raise _Skipped
    return value


def with_value(node: Any, path: Sequence[Step], value: Any) -> Any:
    """A copy with the value at the path. `None` removes a key, and each map that this empties."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        return _with_field(node, step, rest, value)
    if not isinstance(node, list) or (isinstance(step, int) and step >= len(node)):
        raise _Skipped
    return [
        with_value(item, rest, value) if _selects(step, position, item) else item
        for position, item in enumerate(node)
    ]


def _with_field(node: Any, name: str, rest: Sequence[Step], value: Any) -> JSON:
    if not isinstance(node, dict):
        raise _Skipped
    if value is None and name not in node:
        return node
    before = node.get(name)
    after = with_value({} if before is None else before, rest, value)
    if value is None and (not rest or (before and after == {})):
        return {key: each for key, each in node.items() if key != name}
    return node | {name: after}


def _selects(step: int | Items, position: int, item: Any) -> bool:
    if isinstance(step, int):
        return position == step
    return not step.field or (isinstance(item, dict) and item.get(step.field) == step.value)


def is_managed(path: Sequence[Step], live: JSON | None) -> bool:
    """Whether Eno's field manager owns this very path."""
    entries = (live["metadata"].get("managedFields") if live else None) or []
    nodes = [e.get("fieldsV1") or {} for e in entries if e.get("manager") == keys.FIELD_MANAGER]
    for step in path:
        nodes = [child for node in nodes for child in _owned_under(node, step)]
    return any(not node or "." in node for node in nodes)


def _owned_under(node: JSON, step: Step) -> Iterator[JSON]:
    for name, child in node.items():
        if isinstance(step, Items):
            if name.startswith("k:") and _selects(step, 0, json.loads(name[2:])):
                yield child
        elif name == (f"f:{step}" if isinstance(step, str) else f"i:{step}"):
            yield child
