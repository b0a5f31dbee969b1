"""Typed options in a field that Trimtab's CRDs leave open, because stored ones may hold anything.

An object that cannot be read cannot be suspended or cleaned up, and a narrower CRD would hold up
an upgrade. So what does not fit is kept as it is, and makes the spec invalid.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Self, cast

from pydantic import ModelWrapValidatorHandler, ValidationError, model_validator

from trimtab import JSON, Fault, Invalid, Model


class Lenient(Model):
    """If it has `misfits`, its fields may read as their defaults, whatever was written."""

    _unreadable: Sequence[Fault] = ()

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: object) -> JSON:
        return {"type": "object", "additionalProperties": True}

    @model_validator(mode="wrap")
    @classmethod
    def _keeping(cls, body: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return handler(body)
        except ValidationError as error:
            if not isinstance(body, dict):
                raise
            kept = cast(Self, cls.model_construct())
            kept.__pydantic_extra__, kept._unreadable = dict(body), Invalid.of(error, cls).faults
            return kept

    def misfits(self, path: str) -> list[Fault]:
        """Wrong values, or else unknown fields, which the API server has not refused."""
        wrong = [Fault(f"{path}.{each.field}", each.problem) for each in self._unreadable]
        return wrong or list(_unknown_fields(self, path))


def _unknown_fields(value: object, path: str) -> Iterator[Fault]:
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from _unknown_fields(item, f"{path}[{position}]")
    elif isinstance(value, Model) and not value.is_open:
        for name in value.model_extra or ():
            yield Fault(f"{path}.{name}", "is not a known field")
        for name, field in type(value).model_fields.items():
            yield from _unknown_fields(getattr(value, name), f"{path}.{field.alias}")
