"""What a CRD's schema holds, and what the API server makes of a value under it. Pure."""

from collections.abc import Iterator
from typing import Any

from trimtab.errors import Fault
from trimtab.kube.codec import JSON
from trimtab.kube.fields import steps_of

PRESERVE = "x-kubernetes-preserve-unknown-fields"
INT_OR_STRING = "integer or string"
_ANYTHING: JSON = {PRESERVE: True}
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    INT_OR_STRING: (int, str),
}


def type_of(node: JSON) -> str:
    """Empty if it may be anything."""
    return INT_OR_STRING if node.get("x-kubernetes-int-or-string") else node.get("type", "")


def node_at(schema: JSON, path: str) -> JSON | None:
    """Only through declared fields: not into lists or maps."""
    for step in steps_of(path):
        if step not in schema.get("properties", {}):
            return None
        schema = schema["properties"][step]
    return schema


def child_of(node: JSON, name: str) -> JSON | None:
    """`None` for a field that the API server drops."""
    found: JSON | None = node.get("properties", {}).get(name, node.get("additionalProperties"))
    return _ANYTHING if found is None and node.get(PRESERVE) else found


def below(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def as_served(body: JSON, schema: JSON, *, defaults: bool = True) -> JSON:
    """An object without the fields that the schema lacks, and with its defaults."""
    served: JSON = _pruned(body, schema, defaults)
    return served | {"metadata": body.get("metadata", {})}


def _pruned(value: Any, node: JSON, defaults: bool) -> Any:
    if node is _ANYTHING:
        return value
    if isinstance(value, list):
        return [_pruned(each, node.get("items", _ANYTHING), defaults) for each in value]
    if not isinstance(value, dict):
        return value
    fields = node.get("properties", {}) if defaults else {}
    given = {name: each["default"] for name, each in fields.items() if "default" in each}
    given |= {name: each for name, each in value.items() if each is not None}
    children = ((name, child_of(node, name)) for name in given)
    return {name: _pruned(given[name], child, defaults) for name, child in children if child}


def wrong_types(value: Any, node: JSON, path: str = "") -> Iterator[Fault]:
    if not (wanted := type_of(node)):
        return
    if type(value) not in _PYTHON_TYPES[wanted]:
        yield Fault(path, f"must be of type {wanted}")
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from wrong_types(each, node.get("items", _ANYTHING), f"{path}[{index}]")
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from wrong_types(each, child_of(node, name) or _ANYTHING, below(path, name))


def without_a_place(source: JSON, target: JSON, path: str = "") -> Iterator[Fault]:
    """The fields of one schema that another would drop, or would read as something else.

    A field that the target keeps only as an unknown one counts too: that is how a rename looks.
    """
    is_free_form = target.get(PRESERVE) and not target.get("properties")
    if is_free_form and type_of(target) in ("", type_of(source)):
        return
    if type_of(source) != type_of(target):
        yield Fault(path, f"is of type {type_of(target)}, not {type_of(source) or 'any'},")
        return
    if "items" in source:
        yield from without_a_place(source["items"], target.get("items", _ANYTHING), f"{path}[]")
    values = target.get("additionalProperties")
    for name, field in source.get("properties", {}).items():
        if counterpart := target.get("properties", {}).get(name, values):
            yield from without_a_place(field, counterpart, below(path, name))
        else:
            yield Fault(below(path, name), "is missing")
    if others := source.get("additionalProperties") or (source.get(PRESERVE) and _ANYTHING):
        if counterpart := values or (target.get(PRESERVE) and _ANYTHING):
            yield from without_a_place(others, counterpart, below(path, "*"))
        else:
            yield Fault(below(path, "*"), "is missing")
