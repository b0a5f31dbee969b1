"""What JSON alone cannot say about a field: its type, how it merges, and what its zero means.

`builtin.jsonl` has this for the built-in kinds, in OpenAPI's words, and `make kinds` writes it.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_snake

from trimtab.kube.codec import JSON, decode
from trimtab.kube.kinds import Kind

TABLE = Path(__file__).with_name("builtin.jsonl")
_NOT_ATTRIBUTES = ("apiVersion", "kind", "metadata")


@cache
def _lines() -> Mapping[str, bytes]:
    """Each is parsed when it is first needed, since all of them would take a megabyte or two."""
    return {line.split(b'"', 2)[1].decode(): line for line in TABLE.read_bytes().splitlines()}


def builtin_names() -> Collection[str]:
    return _lines().keys()


@cache
def builtin_definition(name: str) -> JSON:
    """Raises `KeyError`."""
    return dict(decode(_lines()[name])[1])


class Schema:
    """Of one value. With an empty node, nothing is known about it."""

    def __init__(self, node: JSON, resolve: Callable[[Any], JSON] = builtin_definition) -> None:
        self._resolve = resolve
        self._node = resolve(node["$ref"]) | node if "$ref" in node else node
        self.id: str = self._node.get("id", "")
        """OpenAPI's name for a built-in struct. Empty for anything else."""
        self.document: str = self._node.get("document", "")
        """Where a cluster's OpenAPI describes that struct."""
        self.reference: object = node.get("$ref")
        self.format: str = self._node.get("format", "")
        self.type: str = self._node.get("type", "")
        self.default: object = self._node.get("default")
        self.is_pointer: bool = self._node.get("pointer", False)
        """Whether its zero, or `{}` for a struct, means something else than its absence."""
        self.is_struct = "properties" in self._node

    @cached_property
    def fields(self) -> Mapping[str, "Schema"]:
        nodes = self._node.get("properties", {}).items()
        return {name: Schema(node, self._resolve) for name, node in nodes}

    @cached_property
    def element(self) -> "Schema":
        """Of a list's items, or a map's values."""
        node = self._node.get("items") or self._node.get("additionalProperties")
        return Schema(node, self._resolve) if node else UNKNOWN

    def field(self, name: str) -> "Schema":
        """Of a struct's field, or a map's value."""
        return self.fields.get(name, UNKNOWN) if self.is_struct else self.element

    @property
    def list_keys(self) -> Sequence[str]:
        """The fields by which server-side apply tells this list's items apart, if it does."""
        return list(self._node.get("x-kubernetes-list-map-keys", []))

    @property
    def is_set(self) -> bool:
        return self._node.get("x-kubernetes-list-type") == "set"

    @property
    def is_atomic(self) -> bool:
        """Whether server-side apply replaces this list, map or struct as a whole."""
        if self.type == "array":
            return not (self.list_keys or self.is_set)
        return self._node.get("x-kubernetes-map-type") == "atomic"


UNKNOWN = Schema({})


def builtin_name(kind: Kind) -> str:
    """Of its definition. Empty unless the kind is built in and generally available."""
    for name in (kind.name, f"Core{kind.name}", kind.name + kind.version.upper()):
        served = builtin_definition(name).get("served", {}) if name in _lines() else {}
        if (served.get("group"), served.get("version")) == (kind.group, kind.version):
            return name
    return ""


def part_name(name: str, definition: JSON) -> str:
    """A kind's own name is its class's, so its type as a part of another object has a suffix."""
    return f"{name}Dict" if "served" in definition else name


def attributes_of(definition: JSON) -> dict[str, tuple[str, object]]:
    """A kind's attributes, each with its field and with what stands for an absent one."""
    empty: JSON = {"array": [], "object": {}}
    return {
        to_snake(field): (field, {} if "$ref" in node else empty.get(node.get("type", "")))
        for field, node in definition["properties"].items()
        if field not in _NOT_ATTRIBUTES
    }
