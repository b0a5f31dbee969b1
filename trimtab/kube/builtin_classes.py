"""Builds the class of a built-in kind or part from its schema."""

import threading
from collections.abc import Mapping
from copy import copy
from functools import cache
from types import new_class
from typing import Annotated, Any, ForwardRef, TypedDict

from pydantic import WithJsonSchema
from pydantic_core import core_schema

from trimtab.kube import accessors
from trimtab.kube.codec import JSON
from trimtab.kube.objects import View
from trimtab.kube.quantities import QUANTITY_PATTERN
from trimtab.kube.schema import Schema, attributes_of, builtin_definition, builtin_names, part_name

_MODULE = "trimtab.kinds"
_IN_A_CRD: JSON = {
    "int-or-string": {"anyOf": [{"type": "integer"}, {"type": "string"}]},
    "quantity": {"pattern": QUANTITY_PATTERN},  # With any type, `cpu: 0.5` would be refused.
}
Quantity = Annotated[str | int | float, WithJsonSchema(_IN_A_CRD["quantity"])]

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}
_TYPES_BY_FORMAT = {"quantity": Quantity, "int-or-string": int | str}
_KINDS_AS_PARTS = ("PersistentVolumeClaimDict",)
_lock = threading.Lock()


def names() -> list[str]:
    return sorted([*builtin_names(), *_KINDS_AS_PARTS, "Quantity"])


def named(name: str) -> object:
    """Always the same class for one name. Raises `AttributeError`."""
    if name == "Quantity":
        return Quantity
    with _lock:
        if name in _KINDS_AS_PARTS:
            return _part(name.removesuffix("Dict"))
        if name not in builtin_names():
            raise AttributeError(f"{_MODULE} has no kind or part named {name}")
        return _kind(name) if "served" in builtin_definition(name) else _part(name)


@cache
def _kind(name: str) -> type:
    definition = builtin_definition(name)
    members: JSON = {
        "__module__": _MODULE,
        "__doc__": f"Kubernetes' {name}, as a view of its JSON.",
    }
    members |= {key: _attribute(*each) for key, each in attributes_of(definition).items()}
    base = getattr(accessors, name) if name in accessors.__all__ else View
    return new_class(name, (base,), definition["served"], lambda body: body.update(members))


def _attribute(field: str, absent: object) -> property:
    def read(view: View) -> object:
        value = view.to_json().get(field)
        return copy(absent) if value is None else value

    return property(read, doc=f"The field `{field}`.")


@cache
def _part(name: str) -> Any:
    definition = builtin_definition(name)
    fields = {field: _type_of(node) for field, node in definition["properties"].items()}
    declare: Any = TypedDict
    part = declare(part_name(name, definition), fields, total=False)
    part.__module__ = _MODULE
    part.schema_node = {"$ref": name}
    # In a model it is any mapping, so that a field of a newer Kubernetes survives.
    part.__get_pydantic_core_schema__ = lambda *_: core_schema.dict_schema(core_schema.str_schema())
    part.__get_pydantic_json_schema__ = lambda *_: _in_a_crd(Schema(part.schema_node), ())
    return part


def _type_of(node: JSON) -> Any:
    if name := node.get("$ref"):
        # Otherwise naming PodSpec would build over a hundred parts, which only introspection reads.
        return ForwardRef(f"_part({name!r})", module=__name__)
    if "items" in node:
        return list[_type_of(node["items"])]  # type: ignore[misc]
    if "additionalProperties" in node:
        return Mapping[str, _type_of(node["additionalProperties"])]  # type: ignore[misc]
    return _TYPES_BY_FORMAT.get(node.get("format", "")) or _TYPES.get(node.get("type", ""), Any)


def _in_a_crd(schema: Schema, enclosing: tuple[str, ...]) -> JSON:
    """Types only. Defaults would add fields that nobody wrote, and a part may be incomplete."""
    if schema.id in enclosing or not schema.type:
        return dict(_IN_A_CRD.get(schema.format, {}))
    if schema.is_struct:
        inner = (*enclosing, schema.id)
        fields = {name: _in_a_crd(each, inner) for name, each in schema.fields.items()}
        return {"type": "object", "properties": fields, "additionalProperties": True}
    node: JSON = {"type": schema.type} | ({"format": schema.format} if schema.format else {})
    if keyword := {"array": "items", "object": "additionalProperties"}.get(schema.type):
        node[keyword] = _in_a_crd(schema.element, enclosing)
    return node
