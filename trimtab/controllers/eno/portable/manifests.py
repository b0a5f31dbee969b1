"""What an item of a synthesizer's output names, and whether it can be accepted."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from . import keys
from .grammar import compiled
from .keys import JSON
from .literals import boolean, integer
from .overrides import parse_overrides

MAX_DEPTH = 200


class Identity(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str


def is_patch(item: JSON) -> bool:
    return (item["apiVersion"], item["kind"]) == (keys.API_VERSION, "Patch")


def target_type(item: JSON) -> tuple[str, str]:
    """The apiVersion and kind of the object that is written."""
    typed = item["patch"] if is_patch(item) else item
    return typed["apiVersion"], typed["kind"]


def identity_of(item: JSON) -> Identity:
    """A Patch has its target's."""
    (api_version, kind), metadata = target_type(item), item["metadata"]
    group = api_version.rpartition("/")[0]
    return Identity(group, kind, metadata.get("namespace") or "", metadata["name"])


def annotations_of(item: JSON) -> Mapping[str, str]:
    return item["metadata"].get("annotations") or {}


def readiness_checks(annotations: Mapping[str, str]) -> dict[str, str]:
    return {
        name: expression
        for name, expression in annotations.items()
        if name.startswith(keys.READINESS) and name != keys.READINESS_GROUP
    }


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False)


def shape_fault(item: Any) -> str | None:
    """Why nothing can be done with an item. No value is quoted: it may be a Secret."""
    if not isinstance(item, dict) or not isinstance(metadata := item.get("metadata"), dict):
        return "missing name, kind, or apiVersion"
    if not _texts(item.get("apiVersion"), item.get("kind"), metadata.get("name")):
        return "missing name, kind, or apiVersion"
    if not isinstance(metadata.get("namespace") or "", str):
        return "metadata.namespace: must be a string"
    for field in ("labels", "annotations"):
        pairs = metadata.get(field) or {}
        if not (isinstance(pairs, dict) and all(isinstance(v, str | None) for v in pairs.values())):
            return f"metadata.{field}: must map names to strings"
    return _patch_fault(item.get("patch")) if is_patch(item) else None


def _patch_fault(patch: Any) -> str | None:
    if not (isinstance(patch, dict) and _texts(patch.get("apiVersion"), patch.get("kind"))):
        return "patch: missing kind or apiVersion"
    operations = patch.get("ops") or []
    if not (isinstance(operations, list) and all(isinstance(each, dict) for each in operations)):
        return "patch.ops: must be a list of objects"
    return None


def faults_of(item: Any) -> Iterator[str]:
    if fault := shape_fault(item):
        yield fault
        return
    if _is_deeper(item, MAX_DEPTH):
        yield f"nested more than {MAX_DEPTH} levels deep"
    annotations = annotations_of(item)
    readers: dict[str, Callable[[str], object]] = {
        keys.READINESS_GROUP: integer,
        keys.DELETION_GROUP: integer,
        keys.FAIL_OPEN: boolean,
        keys.OVERRIDES: _compiled_overrides,
        **dict.fromkeys(readiness_checks(annotations), compiled),
    }
    for name in sorted(readers.keys() & annotations.keys()):
        try:
            if readers[name](annotations[name] or "") is None:
                yield f"{name}: must be {'a boolean' if name == keys.FAIL_OPEN else 'an integer'}"
        except ValueError as error:
            yield f"{name}: {error}"


def _compiled_overrides(text: str) -> list[object]:
    expressions = ((each.condition, each.value_expression) for each in parse_overrides(text))
    return [compiled(each) for pair in expressions for each in pair if each]


def _texts(*values: object) -> bool:
    return all(value and isinstance(value, str) for value in values)


def _is_deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper(child, levels - 1) for child in children)
