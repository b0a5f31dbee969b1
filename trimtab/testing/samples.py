"""Values that fit a CRD's schema, from a seeded generator."""

import math
from collections.abc import Iterator
from random import Random
from typing import Any

import re2

from trimtab.kube.codec import JSON
from trimtab.kube.structural.nodes import INT_OR_STRING, PRESERVE, below, type_of

_BY_FORMAT = {
    "date-time": "2001-02-03T04:05:06Z",
    "date": "2001-02-03",
    "uuid": "00000000-0000-4000-8000-000000000001",
    "uri": "https://example.com/a",
    "ipv4": "192.0.2.1",
    "byte": "YQ==",
}
_FOR_PATTERNS = ("a", "a-1", "1", "2Gi", "30s", "1.2.3", "v1", "A", "/a", "example.com")


def sample(node: JSON, random: Random, share: float) -> Any:
    """`share` of the optional fields are set. `None` if nothing is known to fit."""
    kind = type_of(node)
    if "enum" in node:
        return random.choice(node["enum"])
    if kind == "object":
        return _object(node, random, share)
    if kind == "array":
        least = max(node.get("minItems", 0), share == 1)
        count = min(random.randint(least, least + 2), node.get("maxItems", least + 2))
        items = (sample(node.get("items", {}), random, share) for _ in range(count))
        return [each for each in items if each is not None]
    if kind == "boolean":
        return share == 1 or random.random() < 0.5
    if kind in ("integer", "number") or (kind == INT_OR_STRING and random.random() < 0.5):
        return _number(node, random, share)
    return _text(node, random)


def _object(node: JSON, random: Random, share: float) -> JSON:
    fields = {
        name: field
        for name, field in node.get("properties", {}).items()
        if name in node.get("required", ()) or random.random() < share
    }
    if random.random() < share and (node.get(PRESERVE) or "additionalProperties" in node):
        fields["anyOther"] = node.get("additionalProperties", {})
    values = {name: sample(field, random, share) for name, field in fields.items()}
    return {name: value for name, value in values.items() if value is not None}


def _number(node: JSON, random: Random, share: float) -> int:
    most = math.floor(node.get("maximum", max(node.get("minimum", 0), 0) + 100))
    least = math.ceil(node.get("minimum", min(most, 0)))
    least += node.get("exclusiveMinimum", False)
    most = max(least, most - node.get("exclusiveMaximum", False))
    # The least is often zero, which a careless conversion takes for absent.
    value = least if share < 1 and random.random() < 0.3 else random.randint(least, most)
    return int(value - value % node.get("multipleOf", 1))


def _text(node: JSON, random: Random) -> Any:
    if "pattern" in node:
        fitting = (each for each in _FOR_PATTERNS if re2.search(node["pattern"], each))
        return next(fitting, node.get("default"))
    text = f"text{random.randrange(1000)}".ljust(node.get("minLength", 0), "x")
    return _BY_FORMAT.get(node.get("format", ""), text[: node.get("maxLength")])


def fields_without_a_value(values: list[Any], node: JSON, path: str = "") -> Iterator[str]:
    """The schema's fields that none of these values sets."""
    if "items" in node:
        items = [item for each in values for item in each]
        yield from fields_without_a_value(items, node["items"], f"{path}[]")
    for name, field in node.get("properties", {}).items():
        if found := [each[name] for each in values if name in each]:
            yield from fields_without_a_value(found, field, below(path, name))
        else:
            yield below(path, name)
