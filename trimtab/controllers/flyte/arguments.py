"""Fills in the `{{ .name }}` placeholders of a command line. Pure."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal

import msgpack
from flyteidl2.core.literals_pb2 import Literal, LiteralMap, Primitive

from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import BadTask, PluginError
from trimtab.controllers.flyte.locations import CHECKPOINTS, INPUTS

Inputs = Callable[[], LiteralMap]
"""Called only if a placeholder names an input, since that takes a trip to the store."""

_PLACEHOLDER = re.compile(r"{{\s*[.$](?:inputs\.(?P<input>[^{}\s]+)|(?P<name>\w+))\s*}}", re.I)


def rendered(words: Iterable[str], attempt: Attempt, inputs: Inputs) -> list[str]:
    """In one pass, so that a value which looks like a placeholder stays text."""
    values = _values(attempt)

    def fill(match: re.Match[str]) -> str:
        if match["name"]:
            return values.get(match["name"].lower(), match[0])
        name, given = match["input"], inputs().literals
        if name not in given:
            raise PluginError(f"{match[0]}: the task has no such input")
        try:
            return _text_of(given[name], name)
        except ValueError:
            raise BadTask(f"input {name} is a time or a duration that is out of range") from None

    return [_PLACEHOLDER.sub(fill, word) for word in words]


def _values(attempt: Attempt) -> dict[str, str]:
    outputs, earlier = attempt.output_folder, attempt.number - 1
    checkpoint = attempt.output_folder_of(earlier) / CHECKPOINTS if earlier else '""'
    identifier = re.sub(r"\W+", "_", re.sub(r"^[^a-zA-Z_]+", "a", attempt.name))
    return {
        "input": str(attempt.input_folder / INPUTS),
        "inputprefix": str(attempt.input_folder),
        "outputprefix": str(outputs),
        "rawoutputdataprefix": str(outputs),
        "checkpointoutputprefix": str(outputs / CHECKPOINTS),
        "prevcheckpointprefix": str(checkpoint),
        "perretryuniquekey": identifier,
        "namespace": attempt.action.namespace,
        "tasktemplatepath": "inline://taskTemplate",
    }


def _text_of(literal: Literal, name: str) -> str:
    if literal.HasField("collection"):
        return f"[{','.join(_text_of(each, name) for each in literal.collection.literals)}]"
    match literal.scalar.WhichOneof("value"):
        case "primitive" if literal.scalar.primitive.WhichOneof("value"):
            return _primitive(literal.scalar.primitive)
        case "blob":
            return str(literal.scalar.blob.uri)
        case "schema":
            return str(literal.scalar.schema.uri)
        case "binary" if literal.scalar.binary.tag == "msgpack":
            try:
                return _unpacked(msgpack.unpackb(literal.scalar.binary.value, strict_map_key=False))
            except (ValueError, TypeError, RecursionError):
                raise BadTask(f"input {name} is not MessagePack that has a form as text") from None
    raise PluginError(f"input {name} is of a type that cannot be put on a command line")


def _unpacked(value: object) -> str:
    """As Go's `%v` shows it, which is what programs written for Flyte's executor parse."""
    match value:
        case dict():
            keys = sorted(value, key=lambda key: (type(key).__name__, key))
            return f"map[{' '.join(f'{_unpacked(k)}:{_unpacked(value[k])}' for k in keys)}]"
        case list() | bytes():
            return f"[{' '.join(map(_unpacked, value))}]"
        case None:
            return "<nil>"
        case float():
            return _as_go_prints(value)
        case int():
            return str(value).lower()
        case str():
            return value
    raise TypeError(type(value))


def _primitive(primitive: Primitive) -> str:
    match primitive.WhichOneof("value"):
        case "boolean":
            return str(primitive.boolean).lower()
        case "float_value":
            return _as_go_prints(primitive.float_value)
        case "datetime":
            return re.sub(r"(\.\d*?)0+Z", r"\1Z", primitive.datetime.ToJsonString())
        case "duration":
            return str(primitive.duration.ToJsonString())
        case field:
            return str(getattr(primitive, field))


def _as_go_prints(number: float) -> str:
    if 1e-4 <= abs(number) < 1e21:
        return f"{Decimal(repr(number)).normalize():f}"
    return {"inf": "+Inf", "-inf": "-Inf", "nan": "NaN"}.get(
        repr(number), repr(number).removesuffix(".0")
    )
