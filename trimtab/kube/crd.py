"""CustomResourceDefinitions from models.

The API server takes only structural schemas: no references, no unions, a type on every node.
"""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic.alias_generators import to_camel

from trimtab.errors import ConfigError
from trimtab.kube.codec import JSON
from trimtab.kube.models import Resource
from trimtab.kube.names import is_dns_subdomain

_PRESERVE = "x-kubernetes-preserve-unknown-fields"
_KEPT_KEYWORDS = frozenset(
    {"type", "description", "default", "enum", "format", "pattern", "required", "multipleOf"}
    | {"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"}
    | {"minProperties", "maxProperties"}
)


def crd_for(versions: Sequence[type[Resource]]) -> JSON:
    """One CRD that serves each given version of a kind, and stores the first."""
    stored = versions[0]
    kind = stored.kind
    if "." not in kind.group or not is_dns_subdomain(kind.group):
        raise ConfigError(f'{kind.name}: a CRD\'s group is a domain, as in group="example.com"')
    names: JSON = {
        "kind": kind.name,
        "listKind": f"{kind.name}List",
        "plural": kind.plural,
        "singular": kind.name.lower(),
    }
    if stored.short_names:
        names["shortNames"] = list(stored.short_names)
    if stored.categories:
        names["categories"] = list(stored.categories)
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": kind.resource},
        "spec": {
            "group": kind.group,
            "names": names,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "versions": [_version(model, storage=model is stored) for model in versions],
        },
    }


def _version(model: type[Resource], *, storage: bool) -> JSON:
    try:
        source = model.model_json_schema()
    except PydanticUserError:
        path = next(_fields_without_schema(model, model.kind.name, ()), model.kind.name)
        raise ConfigError(
            f"{path}: its type is undefined, or not data; use a Model, a plain type or JSON"
        ) from None
    schema = _Structural(source.get("$defs", {})).convert(source, model.kind.name, ())
    schema["properties"] |= {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
    }
    version: JSON = {
        "name": model.kind.version,
        "served": True,
        "storage": storage,
        "schema": {"openAPIV3Schema": schema},
    }
    if model.deprecated:
        version["deprecated"] = True
    if "status" in schema["properties"] and model.has_status_subresource:
        version["subresources"] = {"status": {}}
    if model.columns:
        version["additionalPrinterColumns"] = [
            {"name": column.name, "type": column.type, "jsonPath": column.json_path}
            | ({"priority": 1} if column.wide else {})
            for column in model.columns
        ]
    return version


def _fields_without_schema(annotation: Any, path: str, enclosing: Sequence[type]) -> Iterator[str]:
    """The deepest first. pydantic's own error names no field."""
    if annotation in enclosing:
        return
    for argument in get_args(annotation):
        yield from _fields_without_schema(argument, path, enclosing)
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return
    for name, field in annotation.model_fields.items():
        below = f"{path}.{field.alias or to_camel(name)}"
        yield from _fields_without_schema(field.annotation, below, (*enclosing, annotation))
        try:
            TypeAdapter(field.annotation or Any).json_schema()
        except PydanticUserError:
            yield below


class _Structural:
    def __init__(self, definitions: JSON) -> None:
        self._definitions = definitions

    def convert(self, node: JSON, path: str, enclosing: tuple[str, ...]) -> JSON:
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            if name in enclosing:
                raise ConfigError(f"{path}: a CRD cannot nest {name} in itself; use dict[str, Any]")
            inlined = self._definitions[name] | _without(node, "$ref")
            return self.convert(inlined, path, (*enclosing, name))
        if "anyOf" in node or "oneOf" in node:
            return self._union(node, path, enclosing)
        if "prefixItems" in node:
            raise ConfigError(f"{path}: a CRD has no tuples; use a list, or a Model")

        schema = _keywords(node)
        if "items" in node:
            schema["items"] = self.convert(node["items"], f"{path}[]", enclosing)
        if "properties" in node:
            schema["properties"] = {
                name: self.convert(field, f"{path}.{name}", enclosing)
                for name, field in node["properties"].items()
            }
        values = node.get("additionalProperties")
        if isinstance(values, dict):
            schema["additionalProperties"] = self.convert(values, f"{path}.*", enclosing)
        elif values or "type" not in schema:
            schema[_PRESERVE] = True
        return schema

    def _union(self, node: JSON, path: str, enclosing: tuple[str, ...]) -> JSON:
        keyword = "anyOf" if "anyOf" in node else "oneOf"
        choices = [choice for choice in node[keyword] if choice.get("type") != "null"]
        shared = _without(node, keyword)
        if len(choices) == 1:
            return self.convert(choices[0] | shared, path, enclosing)
        if {choice.get("type") for choice in choices} == {"integer", "string"}:
            return _keywords(shared) | {"x-kubernetes-int-or-string": True}
        raise ConfigError(
            f"{path}: a CRD allows no union but int | str; use one optional field for each choice"
        )


def _keywords(node: JSON) -> JSON:
    schema = {
        name: value
        for name, value in node.items()
        if value is not None and (name in _KEPT_KEYWORDS or name.startswith("x-kubernetes-"))
    }
    if "default" in schema:
        schema["default"] = _without_nulls(schema["default"])
    if "const" in node:
        schema["enum"] = [node["const"]]
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if exclusive in node:
            schema |= {bound: node[exclusive], exclusive: True}
    return schema


def _without_nulls(value: Any) -> Any:
    """A default that is a model has one for each optional field, which the schema would refuse."""
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value


def _without(node: JSON, keyword: str) -> JSON:
    return {name: value for name, value in node.items() if name != keyword}
