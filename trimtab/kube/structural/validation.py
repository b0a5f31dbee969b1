"""What the API server would drop from a value under a schema, or refuse in it.

No message quotes the value, which may be a secret.
"""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from trimtab.errors import field_path
from trimtab.kube.codec import JSON
from trimtab.kube.structural import nodes
from trimtab.kube.structural.nodes import ANYTHING, LIST_KEYS, LIST_TYPE, below

DROPPED = "would be dropped"
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean"}

Steps = tuple[str | int, ...]


class Violation(NamedTuple):
    field: str
    """As the schema knows it: `spec.ports[].name`, or `spec.limits.*`."""
    problem: str
    steps: Steps
    """To the very place in the value."""

    @property
    def path(self) -> str:
        return field_path(self.steps)


def violations(
    value: Any, schema: JSON, field: str = "", steps: Steps = (), *, shape_only: bool = False
) -> Iterator[Violation]:
    """With `shape_only`, only the fields that are dropped or of the wrong type."""
    wanted = nodes.type_of(schema)
    if schema == ANYTHING or (value is None and (schema.get("nullable") or wanted == "any")):
        return
    if _type_of(value) not in nodes.types_of(schema):
        yield Violation(field, f"would have to be of type {wanted}", steps)
        return
    if isinstance(value, dict):
        # A null is no data: the API server takes it for an absent field.
        given = (n for n in value if value[n] is not None or _is_nullable(schema, n))
        value = nodes.defaults_of(schema) | {name: value[name] for name in given}
        for name in () if shape_only else sorted(nodes.required_of(schema) - value.keys()):
            yield Violation(below(field, name), "would be required, and is absent", (*steps, name))
    for problem in () if shape_only else _problems(value, schema):
        yield Violation(field, problem, steps)
    for step, each, inner, place in _children(value, schema, field):
        if inner is None:
            yield Violation(place, DROPPED, (*steps, step))
        else:
            yield from violations(each, inner, place, (*steps, step), shape_only=shape_only)


def _children(
    value: Any, schema: JSON, field: str
) -> Iterator[tuple[str | int, Any, JSON | None, str]]:
    if isinstance(value, list):
        items = nodes.items_of(schema)
        yield from ((index, each, items, f"{field}[]") for index, each in enumerate(value))
    elif isinstance(value, dict):
        for name, each in value.items():
            inner = nodes.field_of(schema, name)
            is_named = inner is None or name in schema.get("properties", {})
            yield name, each, inner, below(field, name if is_named else "*")


def _is_nullable(schema: JSON, name: str) -> bool:
    return bool((nodes.field_of(schema, name) or {}).get("nullable"))


def _type_of(value: Any) -> str:
    if type(value) in (int, float):
        return "integer" if value == int(value) else "number"
    return _TYPES.get(type(value), "null")


def _problems(value: Any, schema: JSON) -> Iterator[str]:
    kind = "number" if (exact := _type_of(value)) == "integer" else exact
    if "enum" in schema and value not in schema["enum"]:
        yield "would have a value that is not allowed"
    if kind in nodes.BOUNDS:
        size, (low, high) = value if kind == "number" else len(value), nodes.BOUNDS[kind]
        for keyword, sign in ((low, -1), (high, 1)):
            excess = sign * (size - schema[keyword]) if keyword in schema else -1
            if excess > 0 or (excess == 0 and schema.get(f"exclusive{keyword.title()}")):
                yield f"would break its {keyword} of {schema[keyword]}"
    step = schema.get("multipleOf")
    if kind == "number" and step and abs(math.remainder(value, step)) > step * 1e-9:
        yield f"would have to be a multiple of {step}"
    if kind == "string" and "pattern" in schema and not _compiled(schema["pattern"]).search(value):
        yield f"would have to match {schema['pattern']}"
    if not _has_format(value, schema.get("format", "")):
        yield f"would have to be of format {schema['format']}"
    if kind == "array" and schema.get(LIST_TYPE, "atomic") != "atomic":
        keys, defaults = schema.get(LIST_KEYS), nodes.defaults_of(nodes.items_of(schema))
        if len({_identity(each, keys, defaults) for each in value}) < len(value):
            yield f"would have two items with the same {' and '.join(keys or ['value'])}"


@cache
def _compiled(pattern: str) -> Any:
    import re2  # Here, since no role checks a pattern, and each would pay for it in memory.

    with suppress(re2.error):
        return re2.compile(pattern)
    return re2.compile("")  # The API server refuses such a CRD, and says why.


def _has_format(value: Any, name: str) -> bool:
    if name in nodes.FORMATS and isinstance(value, nodes.FORMATS[name][0]):
        try:
            nodes.FORMATS[name][1](value)
        except ValueError:
            return False
    return True


def _identity(item: Any, keys: list[str] | None, defaults: JSON) -> str:
    if keys and isinstance(item, dict):
        item = [item.get(key, defaults.get(key)) for key in keys]
    return json.dumps(item, sort_keys=True)
