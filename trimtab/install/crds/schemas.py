"""The parts of a CRD's schema, as the API server reads them. Pure."""

import base64
from collections.abc import Callable
from datetime import datetime
from ipaddress import IPv4Address, IPv6Address
from typing import Any
from uuid import UUID

from trimtab.kube.codec import JSON

PRESERVE = "x-kubernetes-preserve-unknown-fields"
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
_EMBEDDED = "x-kubernetes-embedded-resource"
_TYPES = frozenset({"object", "array", "string", "boolean", "integer", "number"})


def schema_of(version: JSON) -> JSON:
    """Of one of a CRD's versions. Whatever it says, an object has a kind and metadata."""
    return (version.get("schema", {}).get("openAPIV3Schema") or ANYTHING) | {_EMBEDDED: True}


def types_of(schema: JSON) -> frozenset[str]:
    if schema.get("x-kubernetes-int-or-string"):
        return frozenset({"integer", "string"})
    if schema.get("type") == "number":
        return frozenset({"integer", "number"})
    return frozenset({schema["type"]}) if "type" in schema else _TYPES


def field_of(schema: JSON, name: str) -> JSON | None:
    """`None` for a field that the API server drops."""
    if schema.get(_EMBEDDED) and name in ("apiVersion", "kind", "metadata"):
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


def _without_fraction(time: str) -> str:
    """Go writes nanoseconds, which Python does not read."""
    seconds, _, rest = time.partition(".")
    return seconds + rest.lstrip("0123456789")
