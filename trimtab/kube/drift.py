"""Where a stored object differs from a wanted one, and whether only the server can tell. Pure.

No difference means that a write would surely change nothing. A sure one means that the object is
not as it was asked for. With unsure ones alone, it may hold defaults, or what others have added.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Kind
from trimtab.kube.schema import UNKNOWN, Schema, builtin_name
from trimtab.kube.spelling import respelled

Path = tuple[str | int, ...]
"""A number is an item's place in the stored list."""

_RBAC = "rbac.authorization.k8s.io"
# The usual defaults inside atomic values, which OpenAPI leaves out. Any other costs a dry run.
_DEFAULTS: dict[str, JSON] = {
    "io.k8s.api.core.v1.ObjectFieldSelector": {"apiVersion": "v1"},
    "io.k8s.api.core.v1.PersistentVolumeClaim": {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "status": {"phase": "Pending"},
    },
    "io.k8s.api.core.v1.PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
    "io.k8s.api.networking.v1.NetworkPolicyPort": {"protocol": "TCP"},
    "io.k8s.api.rbac.v1.RoleRef": {"apiGroup": _RBAC},
    "io.k8s.api.rbac.v1.Subject": {"apiGroup": _RBAC},
}


class Difference(NamedTuple):
    path: Path
    live: Any
    """None if it is absent."""
    sure: bool


@dataclass(frozen=True)
class Comparison:
    is_builtin: bool
    """Then the schema is the server's own, and says how values merge and how they are spelt."""
    is_whole: bool = False
    """Whether the wanted value replaces the stored one, and is not merged into it."""
    by_meaning: bool = False
    """Whether a Go client's spelling is no difference, where the server would store ours."""

    def of(self, live: Any, wanted: Any, schema: Schema, path: Path = ()) -> Iterator[Difference]:
        if live is wanted:
            return
        if isinstance(live, dict) and isinstance(wanted, dict):
            yield from self._within(schema)._maps(live, wanted, schema, path)
        elif isinstance(live, list) and isinstance(wanted, list):
            yield from self._within(schema)._lists(live, wanted, schema, path)
        elif not self._is_same(live, wanted, schema, path):
            is_dropped = self.is_builtin and not self.by_meaning and _is_unset(wanted, schema)
            may_be_default = wanted is None or is_dropped
            yield Difference(path, live, not (may_be_default or _is_respelt(live, wanted, path)))

    def of_field(
        self, live: JSON, name: str, wanted: Any, parent: Schema, path: Path
    ) -> Iterator[Difference]:
        schema, path = parent.field(name), (*path, name)
        if name in live and not (self.is_builtin and live[name] is None and wanted is not None):
            yield from self.of(live[name], wanted, schema, path)
        elif not (self._knows(parent) and _is_unset(wanted, schema)):
            # A server may drop a zero, and only that of a known type is sure to be kept.
            yield Difference(path, None, bool(wanted) or self._is_kept(wanted, parent, schema))

    def _within(self, schema: Schema) -> "Comparison":
        becomes_whole = self.is_builtin and not self.is_whole and schema.is_atomic
        return replace(self, is_whole=True) if becomes_whole else self

    def _knows(self, struct: Schema) -> bool:
        """Whether Go reads it into a struct, and so cannot tell a zero from an absent field."""
        return bool(struct.id) and (self.is_builtin or self.by_meaning)

    def _is_kept(self, zero: Any, parent: Schema, schema: Schema) -> bool:
        is_known = schema.is_pointer or (parent.type == "object" and not parent.is_struct)
        return self.is_builtin and is_known and zero is not None

    def _maps(self, live: JSON, wanted: JSON, schema: Schema, path: Path) -> Iterator[Difference]:
        for name, value in wanted.items():
            yield from self.of_field(live, name, value, schema, path)
        if self.is_builtin and schema.type and not self.is_whole:
            return
        is_plain_map = self.is_builtin and bool(schema.type) and not schema.is_struct
        for name in sorted(live.keys() - wanted.keys()):
            if not (self._knows(schema) and self._is_implied(live[name], schema, name)):
                yield Difference((*path, name), live[name], is_plain_map)

    def _is_implied(self, value: Any, struct: Schema, name: str) -> bool:
        field = struct.field(name)
        default = _DEFAULTS.get(struct.id, {}).get(name, field.default)
        return (default is not None and value == default) or _is_unset(value, field)

    def _lists(
        self, live: list[Any], wanted: list[Any], schema: Schema, path: Path
    ) -> Iterator[Difference]:
        is_known = self.is_builtin and bool(schema.type)
        if is_known and not self.is_whole:
            yield from self._merged_lists(live, wanted, schema, path)
            return
        if len(live) == len(wanted):
            found = [
                difference
                for place, pair in enumerate(zip(live, wanted, strict=True))
                for difference in self.of(pair[0], pair[1], schema.element, (*path, place))
            ]
            if found:
                yield Difference(path, live, any(each.sure for each in found))
            return
        yield Difference(path, live, self.is_whole or not self._holds(live, wanted, schema, path))

    def _holds(self, live: list[Any], wanted: list[Any], schema: Schema, path: Path) -> bool:
        """Whether every wanted item may be there, in order, among those of others."""
        rest = iter(live)
        return all(
            any(not is_sure(list(self.of(each, item, schema.element, path))) for each in rest)
            for item in wanted
        )

    def _merged_lists(
        self, live: list[Any], wanted: list[Any], schema: Schema, path: Path
    ) -> Iterator[Difference]:
        """The server puts the applied items in their order, and leaves others' between them."""
        stored = [identity_of(item, schema) for item in live]
        asked = [identity_of(item, schema) for item in wanted]
        ours = set(asked)
        if [each for each in stored if each in ours] != asked:
            yield Difference(path, live, True)
        elif schema.list_keys:
            places = (place for place, each in enumerate(stored) if each in ours)
            for place, item in zip(places, wanted, strict=True):
                yield from self.of(live[place], item, schema.element, (*path, place))

    def _is_same(self, live: Any, wanted: Any, schema: Schema, path: Path) -> bool:
        if live == wanted:
            return isinstance(live, bool) == isinstance(wanted, bool)
        if schema.format and (self.is_builtin or self.by_meaning):
            return bool(respelled(live, schema) == respelled(wanted, schema))
        return self.by_meaning and not schema.type and _is_respelt(live, wanted, path)


def is_sure(differences: Sequence[Difference]) -> bool:
    return any(each.sure for each in differences)


def identity_of(item: Any, schema: Schema) -> str:
    """What tells an item from the others of a keyed list or a set."""
    if not (schema.list_keys and isinstance(item, dict)):
        return repr(item)
    return repr([item.get(key) or schema.element.field(key).default for key in schema.list_keys])


def parts_of(
    body: JSON, declared: Schema = UNKNOWN, *, whole: bool = False, by_meaning: bool = False
) -> Iterator[tuple[str, Comparison, Schema]]:
    """Each top-level field, with how to compare it and the schema of the struct that it is in."""
    builtin = builtin_schema(body)
    for name in body:
        if builtin is not UNKNOWN:
            yield name, Comparison(True, whole, by_meaning), builtin
        elif name == "metadata":
            yield name, Comparison(True, whole, by_meaning), _any_object()
        else:
            yield name, Comparison(False, whole, by_meaning), declared


def from_intent(live: JSON, intent: JSON, declared: Schema = UNKNOWN) -> list[Difference]:
    """What a server-side apply might change, if this intent is also the last that was applied."""
    return [
        difference
        for name, comparison, parent in parts_of(intent, declared, by_meaning=True)
        for difference in comparison.of_field(live, name, intent[name], parent, ())
    ]


def from_whole(
    live: JSON, wanted: JSON, declared: Schema = UNKNOWN, *, by_meaning: bool = False
) -> list[Difference]:
    """What might change if `wanted` were stored in place of `live`."""
    both = live | wanted
    return [
        difference
        for name, comparison, parent in parts_of(both, declared, whole=True, by_meaning=by_meaning)
        for difference in comparison.of_field(live, name, wanted.get(name), parent, ())
    ]


def without_nulls(value: Any, schema: Schema) -> Any:
    """In a built-in struct, `None` asks for nothing. Applied, it would erase others' values."""
    if isinstance(value, list) and schema.type:
        return [without_nulls(item, schema.element) for item in value]
    if not (isinstance(value, dict) and schema.is_struct):
        return value
    return {
        name: without_nulls(each, schema.field(name))
        for name, each in value.items()
        if each is not None or name not in schema.fields
    }


def builtin_schema(body: JSON) -> Schema:
    return _builtin_schema(body.get("apiVersion", ""), body.get("kind", ""))


@lru_cache(maxsize=1024)
def _builtin_schema(api_version: str, kind: str) -> Schema:
    group, _, version = api_version.rpartition("/")
    name = builtin_name(Kind(group, version, kind, ""))
    return Schema({"$ref": name}) if name else UNKNOWN


@cache
def _any_object() -> Schema:
    metadata = {"$ref": "ObjectMeta"}
    return Schema({"id": "Object", "type": "object", "properties": {"metadata": metadata}})


def _is_unset(value: Any, field: Schema) -> bool:
    """Whether Go holds the same for this value as for an absent field."""
    if not (field.type or field.format):
        return False
    if value is None or field.is_pointer:
        return value is None
    if field.is_struct and isinstance(value, dict):
        return all(_is_unset(each, field.field(name)) for name, each in value.items())
    return not value or (field.format == "quantity" and respelled(value, field) == "0")


def _is_respelt(live: Any, wanted: Any, path: Path) -> bool:
    """Whether they are one amount, in a field whose name says that it is a quantity."""
    if not (isinstance(live, str | int | float) and isinstance(wanted, str | int | float)):
        return False
    *_, parent, name = "", "", *path
    left, right = (respelled({parent: {name: each}}, UNKNOWN) for each in (live, wanted))
    return live != wanted and left == right
