"""The `Schema` of any type that an author can name: a kind, a part, a model, or a list of them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from trimtab.kube.builtin_classes import Quantity
from trimtab.kube.codec import JSON
from trimtab.kube.models import Model, Resource
from trimtab.kube.objects import View
from trimtab.kube.schema import UNKNOWN, Schema, builtin_definition, builtin_name

_QUANTITY_MARK = get_args(Quantity)[1]
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


@cache
def schema_of(annotation: Any) -> Schema:
    return Schema(node, _definition) if (node := _node(annotation)) else UNKNOWN


def _node(annotation: Any, marks: Sequence[object] = ()) -> JSON:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if any(mark is _QUANTITY_MARK for mark in marks):
        return {"format": "quantity"}
    if origin is Annotated:
        return _node(arguments[0], arguments[1:])
    if origin in (Union, UnionType):
        choices = [each for each in arguments if each is not NoneType]
        return _node(choices[0]) if len(choices) == 1 else {}
    if origin in (list, Sequence):
        return {"type": "array", "items": _node(arguments[0])}
    if origin in (dict, Mapping) and arguments[1] is not Any:
        return {"type": "object", "additionalProperties": _node(arguments[1])}
    if annotation is datetime:
        return {"type": "string", "format": "date-time"}
    if not isinstance(annotation, type):
        return {}
    if issubclass(annotation, Model):
        return _node(annotation._like) if annotation._like else {"$ref": annotation}
    if issubclass(annotation, View):
        return {"$ref": name} if (name := builtin_name(annotation.kind)) else {}
    if annotation in _TYPES:
        return {"type": _TYPES[annotation]}
    return getattr(annotation, "schema_node", {})


def _definition(reference: str | type[Model]) -> JSON:
    return builtin_definition(reference) if isinstance(reference, str) else _model(reference)


@cache
def _model(model: type[Model]) -> JSON:
    if not model.__pydantic_fields_complete__:
        model.model_rebuild()
    fields = {field.alias or name: _field(field) for name, field in model.model_fields.items()}
    if issubclass(model, Resource):
        fields["metadata"] = {"$ref": "ObjectMeta"}
    return {"type": "object", "properties": fields}


def _field(field: FieldInfo) -> JSON:
    """Absent means the default. So a zero is another value, unless it is the default itself."""
    node = _node(field.annotation, field.metadata)
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    if isinstance(default, Model):
        default = default.to_json()
    if default is not None:
        return node | {"default": default, "pointer": True}
    is_text_or_collection = node.get("type") in ("string", "array", "object")
    return node | {"pointer": not is_text_or_collection}
