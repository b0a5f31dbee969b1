"""The fields that an installed CRD would drop from our writes, without a word. Pure."""

from collections.abc import Iterable, Iterator
from typing import Any

from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Kind
from trimtab.plan.report import Gap

Path = tuple[str, ...]
_ITEM, _ANY = "[]", "*"
_PRESERVE = "x-kubernetes-preserve-unknown-fields"


def gaps_in(installed: JSON | None, ours: JSON, kind: Kind, written: Iterable[Path]) -> list[Gap]:
    """We may write any field of the status that we define. `written` adds the plan's own."""
    theirs, wanted = _version(installed, kind), _version(ours, kind)
    if not theirs:
        problem = f"does not serve {kind.version}" if installed else "is not installed"
        return [Gap(crd=kind.resource, problem=problem)]
    gaps = []
    if _has_status(wanted) and not _has_status(theirs):
        gaps.append(Gap(crd=kind.resource, problem="has no status subresource"))
    status = _schema(wanted).get("properties", {}).get("status")
    paths = {*written, *(_declared(status, ("status",)) if status else ())}
    if lacking := {_lacking(_schema(theirs), path) for path in paths} - {""}:
        problem = "would drop fields that we write"
        gaps.append(Gap(crd=kind.resource, problem=problem, fields=sorted(lacking)))
    return gaps


def serves(installed: JSON, kind: Kind) -> bool:
    return bool(_version(installed, kind))


def paths_in(value: Any, above: Path = ()) -> Iterator[Path]:
    """Of an object's fields, but for those that every object has."""
    if isinstance(value, dict) and value:
        for name, each in value.items():
            if above or name not in ("apiVersion", "kind", "metadata"):
                yield from paths_in(each, (*above, name))
    elif isinstance(value, list) and value:
        for each in value:
            yield from paths_in(each, (*above, _ITEM))
    elif value is not None:
        yield above


def _declared(schema: JSON, above: Path) -> Iterator[Path]:
    yield above
    below = {_ITEM: schema.get("items"), _ANY: schema.get("additionalProperties")}
    for name, each in (schema.get("properties", {}) | below).items():
        if isinstance(each, dict):
            yield from _declared(each, (*above, name))


def _lacking(schema: JSON, path: Path) -> str:
    """The first step of the path that the schema has no place for."""
    for depth, step in enumerate(path, 1):
        below = schema.get("items") if step == _ITEM else schema.get("properties", {}).get(step)
        below = schema.get("additionalProperties") if below is None else below
        if not isinstance(below, dict):
            is_kept = below or schema.get(_PRESERVE) or schema.get("x-kubernetes-embedded-resource")
            return "" if is_kept else ".".join(path[:depth]).replace(f".{_ITEM}", _ITEM)
        schema = below
    return ""


def _version(crd: JSON | None, kind: Kind) -> JSON:
    versions = crd["spec"]["versions"] if crd else []
    return next((each for each in versions if each["name"] == kind.version and each["served"]), {})


def _schema(version: JSON) -> JSON:
    return dict(version.get("schema", {}).get("openAPIV3Schema") or {_PRESERVE: True})


def _has_status(version: JSON) -> bool:
    return "status" in version.get("subresources", {})
