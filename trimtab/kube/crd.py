"""CustomResourceDefinitions from models.

The API server takes only structural schemas: no references, no unions, a type on every node.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic.alias_generators import to_camel

from trimtab.errors import ConfigError
from trimtab.kube.codec import JSON, clone
from trimtab.kube.fields import steps_of
from trimtab.kube.models import Resource, ScalePaths
from trimtab.kube.names import is_dns_subdomain
from trimtab.kube.structural.nodes import PRESERVE, node_at, type_of

MAX_SELECTABLE_FIELDS = 8
INNER_DEFAULTS = "x-trimtab-inner-defaults"
"""In a model's JSON schema: defaults by path, with `*` for each item, that only the CRD gets."""
_HEAD = frozenset({"apiVersion", "kind", "metadata"})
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


@cache
def version_schema(model: type[Resource]) -> JSON:
    """Shared, so do not change it."""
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
    return schema


def check_paths(model: type[Resource]) -> None:
    """The API server takes a scale path that leads nowhere, and then scales nothing."""
    if scale := model.scale:
        if not isinstance(scale, ScalePaths):
            raise ConfigError(f"{model.__name__}.scale: write it as `scale = ScalePaths(...)`")
        _check_path(model, "scale", scale.spec, ["spec"], ["integer"])
        _check_path(model, "scale", scale.status, ["status"], ["integer"])
        if scale.selector:
            _check_path(model, "scale", scale.selector, ["spec", "status"], ["string"])
    paths = model.selectable_fields
    if isinstance(paths, str) or not len(set(paths)) == len(paths) <= MAX_SELECTABLE_FIELDS:
        raise ConfigError(
            f"{model.__name__}.selectable_fields: give a list of up to {MAX_SELECTABLE_FIELDS} "
            'different paths, as in [".spec.engine"]'
        )
    for path in paths:
        roots = sorted(version_schema(model)["properties"].keys() - _HEAD)
        _check_path(model, "selectable_fields", path, roots, ["string", "integer", "boolean"])


def _check_path(
    model: type[Resource], what: str, path: str, roots: Sequence[str], types: Sequence[str]
) -> None:
    node = node_at(version_schema(model), path)
    if not path.startswith(".") or steps_of(path)[0] not in roots:
        problem = f"must begin with {' or '.join(f'.{each}' for each in roots)}"
    elif node is None:
        problem = "is no field of the model; spell it as in JSON, and do not lead into a list"
    elif type_of(node) not in types:
        problem = f"must be of type {' or '.join(types)}"
    else:
        return
    raise ConfigError(f"{model.__name__}.{what}: {path} {problem}")


def _version(model: type[Resource], *, storage: bool) -> JSON:
    check_paths(model)
    schema = clone(version_schema(model))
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
    if scale := model.scale:
        paths = {"specReplicasPath": scale.spec, "statusReplicasPath": scale.status}
        paths |= {"labelSelectorPath": scale.selector} if scale.selector else {}
        version.setdefault("subresources", {})["scale"] = paths
    if model.selectable_fields:
        version["selectableFields"] = [{"jsonPath": path} for path in model.selectable_fields]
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
            schema[PRESERVE] = True
        for inner, default in node.get(INNER_DEFAULTS, {}).items():
            _node_below(schema, inner)["default"] = default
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


def _node_below(schema: JSON, path: str) -> JSON:
    """A node that has to be added gets no type, so the CRD goes on taking all that it took."""
    for step in path.split("."):
        below = schema if step == "*" else schema.setdefault("properties", {})
        schema = below.setdefault("items" if step == "*" else step, {PRESERVE: True})
    return schema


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
