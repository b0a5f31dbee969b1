"""Takes fields over from other field managers, so that an apply removes them. All pure.

A set of fields is the set of its paths in `fieldsV1`, such as `("f:data", "f:colour")`.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from trimtab import JSON
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.settings import EnoSettings

Path = tuple[str, ...]

_ITSELF = "."
_ABSENT = object()


def taken_over(
    live: JSON, earlier: JSON | None, body: JSON, settings: EnoSettings
) -> list[JSON] | None:
    """New `managedFields`, if others hold fields that `body` has dropped, or that are migrating.

    What was written through a subresource stays: removing an autoscaler's `replicas` would scale
    the workload down to the default.
    """
    prefixes = [
        tuple(f"f:{name}" for name in each.split(".")) for each in settings.migrating_fields
    ]
    ours: JSON = {
        "manager": keys.FIELD_MANAGER,
        "operation": "Apply",
        "apiVersion": body["apiVersion"],
        "fieldsType": "FieldsV1",
    }
    others: list[JSON] = []
    stale: set[Path] = {("f:data", f"f:{key}") for key in dropped_string_data(live, earlier, body)}
    gained = set(stale)
    for entry in live["metadata"].get("managedFields") or []:
        fields = entry.get("fieldsV1") or {}
        if entry.get("subresource"):
            others.append(entry)
        elif (entry.get("manager"), entry.get("operation")) == (keys.FIELD_MANAGER, "Apply"):
            ours = entry
        else:
            held = set(_paths(fields))
            taken = {*stale, *_dropped(fields, earlier, body)}
            if entry.get("manager") in settings.migrating_field_managers:
                taken |= {path for path in held if _is_under(path, prefixes)}
            gained |= taken
            if held - taken:
                others.append(entry | {"fieldsV1": _fields(held - taken)})
    if not gained:
        return None
    return [ours | {"fieldsV1": _fields({*_paths(ours.get("fieldsV1") or {}), *gained})}, *others]


def dropped_string_data(live: JSON, earlier: JSON | None, body: JSON) -> set[str]:
    """A Secret stores those keys under `data`, where an apply is not on record for them."""
    if earlier is None or (body["apiVersion"], body["kind"]) != ("v1", "Secret"):
        return set()

    def names(secret: JSON, field: str) -> set[str]:
        return set(pairs) if isinstance(pairs := secret.get(field), dict) else set()

    stored = names(earlier, "stringData") & names(live, "data")
    return stored - names(body, "stringData") - names(body, "data")


def _is_under(path: Path, prefixes: Sequence[Path]) -> bool:
    return any(path[: len(prefix)] == prefix for prefix in prefixes)


def _dropped(fields: JSON, before: Any, after: Any, above: Path = ()) -> Iterator[Path]:
    for step, below in fields.items():
        was, now, path = _part(before, step), _part(after, step), (*above, step)
        if was is _ABSENT:
            continue
        inside = set(_dropped(below, was, now, path))
        yield from inside
        if now is _ABSENT and _is_member(below):
            # An item of a list goes whole. A map stays for what others have added to it.
            is_emptied = set(_paths(below, path)) <= {path, *inside}
            if is_emptied or not step.startswith("f:"):
                yield path


def _part(value: Any, step: str) -> Any:
    sort, _, name = step.partition(":")
    if sort == "f" and isinstance(value, dict) and value.get(name) is not None:
        return value[name]
    if sort in ("k", "v") and isinstance(value, list):
        identity = json.loads(name)
        if sort == "v":
            return identity if identity in value else _ABSENT
        return next((item for item in value if _has_key(item, identity)), _ABSENT)
    return _ABSENT


def _has_key(item: Any, key: JSON) -> bool:
    """A manifest may leave a part of the key to its default, which for a protocol is TCP."""
    if not isinstance(item, dict) or key.keys().isdisjoint(item):
        return False
    filled = key | {"protocol": "TCP"} | item
    return all(filled[name] == value for name, value in key.items())


def _is_member(below: JSON) -> bool:
    return not below or _ITSELF in below


def _paths(fields: JSON, above: Path = ()) -> Iterator[Path]:
    for step, below in fields.items():
        if step != _ITSELF:
            if _is_member(below):
                yield (*above, step)
            yield from _paths(below, (*above, step))


def _fields(paths: set[Path]) -> JSON:
    root: JSON = {}
    for path in sorted(paths):
        node = root
        for depth, step in enumerate(path):
            if path[:depth] in paths:
                node[_ITSELF] = {}
            node = node.setdefault(step, {})
    return root
