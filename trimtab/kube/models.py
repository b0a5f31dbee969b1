"""Custom resources as pydantic models that lose nothing on a round trip."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    TypeAdapter,
    ValidationError,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, PydanticUndefined, to_jsonable_python

from trimtab.errors import Invalid
from trimtab.kube.codec import JSON, decode, encode_to_keep
from trimtab.kube.kinds import Kind
from trimtab.kube.objects import Object, plural_of

CORRECTION: ContextVar[Callable[[Any, JSON], JSON] | None] = ContextVar("correction", default=None)
"""Set by `typos.overlooking`."""


class Model(BaseModel):
    """Part of a custom resource: snake_case in Python, camelCase in JSON.

    Unknown fields are kept. Subclass with `open=True` to make the CRD keep them too.
    With `like=PodSpec`, the model reads some fields of that built-in part, and keeps the others.
    """

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="allow",
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )
    is_open: ClassVar[bool] = False
    _like: ClassVar[type | None] = None

    def __init_subclass__(cls, *, open: bool = False, like: type | None = None) -> None:
        super().__init_subclass__()
        cls.is_open = open or like is not None or cls.is_open
        cls._like = like or cls._like

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> JSON:
        schema = handler(core)
        handler.resolve_ref_schema(schema)["additionalProperties"] = cls.is_open
        return schema

    def to_json(self) -> JSON:
        """The fields that were given or changed. `None` is absent, and absent stays absent."""
        body: JSON = {}
        for name, field in type(self).__pydantic_fields__.items():
            value = getattr(self, name)
            if value is None:
                continue
            plain = _jsonable(value)
            if name in self.model_fields_set or plain != _default_of(type(self), name):
                body[field.alias or name] = plain
        return body | (self.model_extra or {})


@cache
def _default_of(model: type[Model], name: str) -> Any:
    """As JSON, for comparing only. It is cached because pydantic is slow to call a factory."""
    field = model.__pydantic_fields__[name]
    default = field.get_default(call_default_factory=True)
    if field.validate_default or model.model_config.get("validate_default"):
        with suppress(ValidationError):  # It may need a validator of the model's.
            default = TypeAdapter(field.rebuild_annotation()).validate_python(default)
    return None if default is PydanticUndefined else _jsonable(default)


def _jsonable(value: Any) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Model | Object):
        return value.to_json()
    if isinstance(value, dict):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    return to_jsonable_python(value, by_alias=True)


@dataclass(frozen=True)
class Column:
    """A column of `kubectl get`. A `wide` one shows only with `-o wide`."""

    name: str
    json_path: str
    type: str = "string"
    wide: bool = False


@dataclass(frozen=True)
class ScalePaths:
    """The fields behind `kubectl scale`. An autoscaler also needs `selector`, as text."""

    spec: str = ".spec.replicas"
    status: str = ".status.replicas"
    selector: str | None = None


class Resource(Model, Object):
    """A custom resource: `class Website(Resource, group="example.com", version="v1")`.

    Declare `spec` and `status` as fields. The kind is the class's name unless `kind` is given.
    With `status_subresource=False`, the status is written as a part of the object.
    """

    columns: ClassVar[Sequence[Column]] = ()
    """What `kubectl get` prints."""
    scale: ClassVar[ScalePaths | None] = None
    """Set it to enable `kubectl scale`."""
    selectable_fields: ClassVar[Sequence[str]] = ()
    """Paths such as `.spec.engine`, for `kubectl get --field-selector`."""
    short_names: ClassVar[Sequence[str]] = ()
    """Other names by which kubectl knows the kind."""
    categories: ClassVar[Sequence[str]] = ()
    """Groups such as `all`, under which `kubectl get` lists the kind too."""
    deprecated: ClassVar[bool] = False
    """Whether clients that use this version get a warning."""

    metadata: JSON = Field(default_factory=dict)
    _stored: bytes = b""

    def __init_subclass__(
        cls,
        *,
        group: str,
        version: str,
        kind: str = "",
        plural: str = "",
        namespaced: bool = True,
        open: bool = False,
        status_subresource: bool = True,
    ) -> None:
        super().__init_subclass__(open=open)
        cls.has_status_subresource = status_subresource
        name = kind or cls.__name__
        cls.kind = Kind(group, version, name, plural or plural_of(name), namespaced)

    @classmethod
    def from_json(cls, body: JSON) -> Self:
        fields = {name: body[name] for name in body if name not in ("apiVersion", "kind")}
        if correct := CORRECTION.get():
            fields = correct(cls, fields)
        try:
            stored = encode_to_keep(body)
            resource = cls.model_validate(fields, by_name=False)
        except ValidationError as error:
            faults = Invalid.of(error, cls).faults
        except Invalid as too_deep:
            faults = too_deep.faults
        else:
            resource._stored = stored
            return resource
        name = body.get("metadata", {}).get("name", "")
        raise Invalid(faults, subject=f'{cls.kind.name} "{name}"')

    def to_json(self) -> JSON:
        head = {"apiVersion": self.kind.api_version, "kind": self.kind.name, "metadata": {}}
        return head | super().to_json()

    def stored_json(self) -> JSON:
        return dict(decode(self._stored)) if self._stored else self.to_json()


@dataclass(frozen=True)
class Rule:
    """A CEL rule for the CRD: `Annotated[int, Rule("self == oldSelf", "cannot change")]`."""

    expression: str
    message: str

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> JSON:
        schema = handler(core)
        rules = schema.get("x-kubernetes-validations", [])
        rule = {"rule": self.expression, "message": self.message}
        return schema | {"x-kubernetes-validations": [*rules, rule]}


class KeyedBy:
    """Server-side apply merges this list by key: `Annotated[list[Port], KeyedBy("name")]`."""

    def __init__(self, *keys: str) -> None:
        self._keys = list(keys)

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> JSON:
        markers = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": self._keys}
        return handler(core) | markers
