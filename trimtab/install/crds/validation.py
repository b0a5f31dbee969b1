"""What the API server would drop from a value under a schema, or refuse in it. Pure.

No message quotes the value, which may be a secret.
"""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import re2

from trimtab.install.crds import schemas
from trimtab.install.crds.schemas import ANYTHING, LIST_KEYS, LIST_TYPE, below
from trimtab.kube.codec import JSON

DROPPED = "would be dropped"
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean"}

Steps = tuple[str | int, ...]


class Violation(NamedTuple):
    field: str
    """As the schema knows it: `spec.ports[].name`, or `spec.limits.*`."""
    problem: str
    steps: Steps
    """To the very place in the value."""


def violations(value: Any, schema: JSON, field: str = "", steps: Steps = ()) -> Iterator[Violation]:
    if schema == ANYTHING or (value is None and schema.get("nullable")):
        return
    if isinstance(value, dict):
        # A null is no data: the API server takes it for an absent field.
        given = (n for n in value if value[n] is not None or _is_nullable(schema, n))
        value = schemas.defaults_of(schema) | {name: value[name] for name in given}
    kind = "number" if (exact := _type_of(value)) == "integer" else exact
    if exact not in schemas.types_of(schema):
        wanted = schema.get("type") or "integer or string"
        yield Violation(field, f"would have to be of type {wanted}", steps)
        return
    for problem in _problems(value, kind, schema):
        yield Violation(field, problem, steps)
    if isinstance(value, list):
        items = schemas.items_of(schema)
        for index, each in enumerate(value):
            yield from violations(each, items, f"{field}[]", (*steps, index))
    elif isinstance(value, dict):
        yield from _in_fields(value, schema, field, steps)


def _in_fields(value: JSON, schema: JSON, field: str, steps: Steps) -> Iterator[Violation]:
    for name in sorted(schemas.required_of(schema) - value.keys()):
        yield Violation(below(field, name), "would be required, and is absent", (*steps, name))
    for name, each in value.items():
        if (inner := schemas.field_of(schema, name)) is None:
            yield Violation(below(field, name), DROPPED, (*steps, name))
        else:
            shown = name if name in schema.get("properties", {}) else "*"
            yield from violations(each, inner, below(field, shown), (*steps, name))


def _is_nullable(schema: JSON, name: str) -> bool:
    return bool((schemas.field_of(schema, name) or {}).get("nullable"))


def _type_of(value: Any) -> str:
    if type(value) in (int, float):
        return "integer" if value == int(value) else "number"
    return _TYPES.get(type(value), "null")


def _problems(value: Any, kind: str, schema: JSON) -> Iterator[str]:
    if "enum" in schema and value not in schema["enum"]:
        yield "would have a value that is not allowed"
    if kind in schemas.BOUNDS:
        size, (low, high) = value if kind == "number" else len(value), schemas.BOUNDS[kind]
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
        keys, defaults = schema.get(LIST_KEYS), schemas.defaults_of(schemas.items_of(schema))
        if len({_identity(each, keys, defaults) for each in value}) < len(value):
            yield f"would have two items with the same {' and '.join(keys or ['value'])}"


@cache
def _compiled(pattern: str) -> Any:
    with suppress(re2.error):
        return re2.compile(pattern)
    return re2.compile("")  # The API server refuses such a CRD, and says why.


def _has_format(value: Any, name: str) -> bool:
    if name in schemas.FORMATS and isinstance(value, schemas.FORMATS[name][0]):
        try:
            schemas.FORMATS[name][1](value)
        except ValueError:
            return False
    return True


def _identity(item: Any, keys: list[str] | None, defaults: JSON) -> str:
    if keys and isinstance(item, dict):
        item = [item.get(key, defaults.get(key)) for key in keys]
    return json.dumps(item, sort_keys=True)
