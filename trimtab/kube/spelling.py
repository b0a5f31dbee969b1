"""One spelling for each meaning, so that a Go client's rewrite of an object is seen as no change.

Go leaves out zero values, respells quantities and times, and adds empty structs.
"""

from contextlib import suppress
from datetime import datetime
from typing import Any

from trimtab.kube.conditions import timestamp
from trimtab.kube.model_schema import schema_of
from trimtab.kube.models import Model
from trimtab.kube.objects import Object, as_json
from trimtab.kube.quantities import format_quantity, parse_quantity
from trimtab.kube.schema import Schema

# Where there is no schema, these names say what is a quantity. In a label, "1000m" is only text.
_QUANTITY_MAPS = frozenset({"limits", "requests", "hard", "capacity", "overhead"})
_QUANTITY_FIELDS = frozenset({"sizeLimit", "divisor", "averageValue"})
_TEXT_MAPS = frozenset({"labels", "annotations", "data", "nodeSelector", "matchLabels"})
_ZEROS: tuple[object, ...] = ("", 0, [], {})


def same_meaning(left: Any, right: Any, type: object = None) -> bool:
    """Whether two values differ only in spelling. `type` is as for `canonical`."""
    schema = _schema_for(type, left, right)
    return bool(respelled(as_json(left), schema) == respelled(as_json(right), schema))


def canonical(value: Any, type: object = None) -> Any:
    """JSON that is equal for all spellings of `value`. Compare or hash it, but do not write it.

    `type` is a kind, a model or a part, or a list of one. An object or a model brings its own.
    Without one, only empty lists and maps, and the quantities of resources, are recognised.
    """
    return respelled(as_json(value), _schema_for(type, value))


def respelled(value: Any, schema: Schema, parent: str = "", name: str = "") -> Any:
    if not (schema.type or schema.format):
        return _guessed(value, parent, name)
    if value is None and schema.type in ("object", "array"):
        return {} if schema.type == "object" else []
    if isinstance(value, list):
        return [respelled(item, schema.element, parent, name) for item in value]
    if not isinstance(value, dict):
        return _scalar(value, schema.format)
    kept = {}
    for key, given in value.items():
        field = schema.field(key)
        item = None if given is None else respelled(given, field, name, key)
        if item is not None and not (schema.is_struct and _is_implied(item, field)):
            kept[key] = item
    return kept


def _is_implied(value: Any, field: Schema) -> bool:
    if field.default is not None and value == respelled(field.default, field):
        return True
    if field.is_pointer or not (field.type or field.format):
        return False
    return value in _ZEROS or (field.format == "quantity" and value == "0")


def _scalar(value: Any, format: str) -> Any:
    if format == "quantity" and (amount := parse_quantity(value)) is not None:
        return format_quantity(amount)
    if format == "date-time":
        with suppress(TypeError, ValueError, OverflowError):
            return timestamp(datetime.fromisoformat(value), "auto")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _guessed(value: Any, parent: str, name: str) -> Any:
    if isinstance(value, dict):
        items = ((key, _guessed(each, name, key)) for key, each in value.items())
        return {key: each for key, each in items if each is not None} or None
    if isinstance(value, list):
        return [_guessed(each, parent, name) for each in value] or None
    is_amount = parent in _QUANTITY_MAPS or (name in _QUANTITY_FIELDS and parent not in _TEXT_MAPS)
    return _scalar(value, "quantity" if is_amount else "")


def _schema_for(declared: object, *values: object) -> Schema:
    typed = (type(each) for each in values if isinstance(each, Model | Object))
    return schema_of(declared or next(typed, None))
