"""Reads CRDs, and checks all that the generator relies on."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, Literal, NamedTuple

from pydantic import Field, ValidationError

from trimtab.errors import ConfigError, Invalid, unknown
from trimtab.kube.models import Model
from trimtab.kube.yaml_reader import MAX_DEPTH, load_documents

MAX_BYTES = 16 << 20
MAX_VALUES = 1_000_000


def _extension(name: str, default: Any) -> Any:
    return Field(default, alias=f"x-kubernetes-{name}")


class Validation(Model):
    rule: str
    message: str | None = None


class Schema(Model):
    type: Literal["object", "array", "string", "integer", "number", "boolean"] | None = None
    description: str = ""
    properties: dict[str, "Schema"] = Field(default_factory=dict)
    required: list[str] = Field(default_factory=list)
    additional_properties: "bool | Schema" = False
    items: "Schema | None" = None
    nullable: bool = False
    default: Any = None
    enum: list[Any] = Field(default_factory=list)
    minimum: int | float | None = None
    maximum: int | float | None = None
    exclusive_minimum: bool = False
    exclusive_maximum: bool = False
    min_length: int | None = None
    max_length: int | None = None
    min_items: int | None = None
    max_items: int | None = None
    min_properties: int | None = None
    max_properties: int | None = None
    pattern: str | None = None
    format: str | None = None
    keeps_unknown: bool = _extension("preserve-unknown-fields", False)
    int_or_string: bool = _extension("int-or-string", False)
    embedded: bool = _extension("embedded-resource", False)
    list_keys: list[str] = _extension("list-map-keys", [])
    rules: list[Validation] = _extension("validations", [])

    def type_at(self, path: str) -> str | None:
        """Of a field that it declares, such as `.spec.replicas`."""
        step, _, rest = path.removeprefix(".").partition(".")
        field = self.properties.get(step)
        if field is None:
            return None
        return field.type_at(rest) if rest else field.type


class Printed(Model):
    name: str
    type: str
    json_path: str
    priority: int = 0


class _Schemas(Model):
    root: Schema = Field(alias="openAPIV3Schema")


class Scale(Model):
    spec_replicas_path: str
    status_replicas_path: str
    label_selector_path: str | None = None


class Subresources(Model):
    status: dict[str, Any] | None = None
    scale: Scale | None = None


class Selectable(Model):
    json_path: str


class Version(Model):
    name: str
    storage: bool = False
    schemas: _Schemas = Field(alias="schema")
    subresources: Subresources | None = None
    selectable_fields: list[Selectable] = Field(default_factory=list)
    additional_printer_columns: list[Printed] = Field(default_factory=list)


class Names(Model):
    kind: str
    plural: str
    short_names: list[str] = Field(default_factory=list)
    categories: list[str] = Field(default_factory=list)


class Spec(Model):
    group: str
    names: Names
    scope: Literal["Namespaced", "Cluster"]
    versions: list[Version] = Field(min_length=1)


class _Crd(Model):
    api_version: Literal["apiextensions.k8s.io/v1"]
    spec: Spec


class Definition(NamedTuple):
    spec: Spec
    version: Version


def read_definitions(file: BinaryIO, version: str | None) -> list[Definition]:
    try:
        specs = [_spec_of(each) for each in _crds_in(_documents(file.read(MAX_BYTES + 1)))]
        if not specs:
            raise ConfigError("it holds no CustomResourceDefinition")
        return [Definition(spec, _chosen(spec, version)) for spec in specs]
    except (ConfigError, Invalid) as error:
        raise ConfigError(f"{getattr(file, 'name', '<stdin>')}: {error}") from None


def _documents(data: bytes) -> list[Any]:
    if len(data) > MAX_BYTES:
        raise ConfigError("larger than 16 MiB")
    documents = _parsed(data)
    _check_size(documents)
    return documents


def _parsed(data: bytes) -> list[Any]:
    """JSON first: YAML refuses the pairs of escapes that JSON writes for one character."""
    try:
        return [json.loads(data)]
    except RecursionError:
        raise ConfigError(f"nested more than {MAX_DEPTH} levels deep") from None
    except ValueError:
        return load_documents(data, 2 * MAX_VALUES)


def _check_size(documents: list[Any]) -> None:
    level, count = documents, 0
    for _ in range(MAX_DEPTH + 1):
        nested = [each for each in level if isinstance(each, dict | list)]
        count += sum(map(len, nested))
        if count > MAX_VALUES:
            raise ConfigError(f"holds more than {MAX_VALUES:,} values")
        level = [v for each in nested for v in (each.values() if isinstance(each, dict) else each)]
    if level:
        raise ConfigError(f"nested more than {MAX_DEPTH} levels deep")


def _crds_in(documents: Sequence[Any]) -> Iterator[dict[str, Any]]:
    for each in documents:
        if isinstance(each, dict) and each.get("kind") == "CustomResourceDefinition":
            yield each
        elif isinstance(each, dict) and isinstance(each.get("items"), list):
            yield from _crds_in(each["items"])


def _spec_of(document: dict[str, Any]) -> Spec:
    try:
        return _Crd.model_validate(document, by_name=False).spec
    except ValidationError as error:
        metadata = document.get("metadata")
        name = metadata.get("name", "") if isinstance(metadata, dict) else ""
        raise Invalid(Invalid.of(error, _Crd).faults[:5], subject=f'CRD "{name}"') from None


def _chosen(spec: Spec, name: str | None) -> Version:
    if name is None:
        return max(spec.versions, key=lambda each: each.storage)
    by_name = {each.name: each for each in spec.versions}
    if name not in by_name:
        raise ConfigError(f"{spec.names.kind} {name}: {unknown('version', name, list(by_name))}")
    return by_name[name]
