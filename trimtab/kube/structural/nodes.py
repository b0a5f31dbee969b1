"""The nodes of a schema, and what the API server keeps of a value under one."""

import base64
from collections.abc import Callable
from datetime import datetime
from ipaddress import IPv4Address, IPv6Address
from typing import Any
from uuid import UUID

from trimtab.kube.codec import JSON
from trimtab.kube.fields import steps_of

PRESERVE = "x-kubernetes-preserve-unknown-fields"
EMBEDDED = "x-kubernetes-embedded-resource"
RULES = "x-kubernetes-validations"
INT_OR_STRING = "integer or string"
LIST_TYPE = "x-kubernetes-list-type"
LIST_KEYS = "x-kubernetes-list-map-keys"
ANYTHING: JSON = {PRESERVE: True}
BOUNDS = {
    "number": ("minimum", "maximum"),
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
}
FORMATS: dict[str, tuple[type, Callable[[Any], object]]] = {
    "byte": (str, lambda text: base64.b64decode(text, validate=True)),
    "date": (str, lambda text: datetime.strptime(text, "%Y-%m-%d")),
    "date-time": (str, lambda text: datetime.strptime(_without_fraction(text), _RFC_3339)),
    "int32": (int, range(-(2**31), 2**31).index),
    "ipv4": (str, IPv4Address),
    "ipv6": (str, IPv6Address),
    "uuid": (str, UUID),
}
"""What each format is of, and a function that raises `ValueError` for a value that lacks it."""

_RFC_3339 = "%Y-%m-%dT%H:%M:%S%z"
_WIDE_TYPES = {
    "any": {"object", "array", "string", "boolean", "integer", "number"},
    "number": {"integer", "number"},
    INT_OR_STRING: {"integer", "string"},
}


def type_of(schema: JSON) -> str:
    if schema.get("x-kubernetes-int-or-string"):
        return INT_OR_STRING
    return str(schema.get("type", "any"))


def types_of(schema: JSON) -> set[str]:
    """Those of the values that it takes."""
    return _WIDE_TYPES.get(name := type_of(schema), {name})


def node_at(schema: JSON, path: str) -> JSON | None:
    """Only through declared fields: not into lists or maps."""
    for step in steps_of(path):
        if step not in schema.get("properties", {}):
            return None
        schema = schema["properties"][step]
    return schema


def field_of(schema: JSON, name: str) -> JSON | None:
    """`None` for a field that the API server drops."""
    if schema.get(EMBEDDED) and name in ("apiVersion", "kind", "metadata"):
        return ANYTHING
    declared: JSON | None = schema.get("properties", {}).get(name)
    return others_of(schema) if declared is None else declared


def others_of(schema: JSON) -> JSON | None:
    """Of the fields that it does not name: a map's values, or those that an open object keeps."""
    values = schema.get("additionalProperties")
    if isinstance(values, dict):
        return values
    return ANYTHING if values or schema.get(PRESERVE) else None


def items_of(schema: JSON) -> JSON:
    items: JSON = schema.get("items", ANYTHING)
    return items | ANYTHING if schema.get(PRESERVE) else items


def defaults_of(schema: JSON) -> JSON:
    fields = schema.get("properties", {}).items()
    return {name: each["default"] for name, each in fields if "default" in each}


def required_of(schema: JSON) -> set[str]:
    """Those that no default supplies."""
    return set(schema.get("required", [])) - defaults_of(schema).keys()


def below(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def as_served(body: JSON, schema: JSON, *, defaults: bool = True) -> JSON:
    """An object without the fields that the schema lacks, and with its defaults."""
    served: JSON = _pruned(body, schema, defaults)
    return served | {"metadata": body.get("metadata", {})}


def _pruned(value: Any, schema: JSON, defaults: bool) -> Any:
    if schema == ANYTHING or not isinstance(value, list | dict):
        return value
    if isinstance(value, list):
        return [_pruned(each, items_of(schema), defaults) for each in value]
    given = defaults_of(schema) if defaults else {}
    given |= {name: each for name, each in value.items() if each is not None}
    return {
        name: _pruned(each, inner, defaults)
        for name, each in given.items()
        if (inner := field_of(schema, name)) is not None
    }


def _without_fraction(time: str) -> str:
    """Go writes nanoseconds, which Python does not read."""
    seconds, _, rest = time.partition(".")
    return seconds + rest.lstrip("0123456789")
