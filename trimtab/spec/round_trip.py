"""Whether an object would come back whole from every other version of its kind. Pure."""

from collections.abc import Iterator
from typing import Any

from trimtab.errors import Fault, Invalid
from trimtab.kube.codec import JSON
from trimtab.kube.crd import version_schema
from trimtab.kube.models import Resource
from trimtab.kube.names import is_label_key, is_label_value
from trimtab.kube.spelling import canonical
from trimtab.kube.structural.nodes import PRESERVE, as_served, below, field_of
from trimtab.kube.structural.validation import violations
from trimtab.spec.versions import KEPT, Versions

MAX_ANNOTATION_BYTES = 256 << 10
"""The API server fails a conversion that returns more."""


def faults_of_storing(versions: Versions, body: JSON) -> Iterator[Fault]:
    """What speaks against storing it. Raises `ConversionFailed`."""
    stored, written = versions.stored, versions.model_of(body["apiVersion"])
    if written is not stored:
        yield from faults_of_trip(versions, body, stored)
        body = as_served(versions.convert(body, stored), version_schema(stored))
        # The API server validates only the version that is written.
        try:
            stored.from_json(body)
        except Invalid as error:
            yield from _in(stored, iter(error.faults))
    for other in versions.models[1:]:
        yield from faults_of_trip(versions, body, other)


def faults_of_trip(
    versions: Versions, body: JSON, via: type[Resource], *, exact: bool = False
) -> Iterator[Fault]:
    """With `exact`, a field that appears is a fault too. Raises `ConversionFailed`."""
    home = versions.model_of(body["apiVersion"])
    there = as_served(versions.convert(body, via), version_schema(via), defaults=not exact)
    # Bounds may differ between versions, but a client cannot read a value of another type.
    misfits = violations(there | {"metadata": None}, version_schema(via), shape_only=True)
    yield from _in(via, (Fault(each.path, each.problem) for each in misfits))
    yield from _in(via, _faults_of_metadata(there["metadata"]))
    back = as_served(versions.convert(there, home), version_schema(home))
    before, after = (_compared(each, home) for each in (body, back))
    trip = f"on the way from {home.kind.version} to {via.kind.version} and back"
    for field, fate in _changes(before, after, version_schema(home), ""):
        if exact or fate != "appears":
            yield Fault(field, f"{fate} {trip}")


def _in(model: type[Resource], faults: Iterator[Fault]) -> Iterator[Fault]:
    return (Fault(each.field, f"{each.problem} in {model.kind.version}") for each in faults)


def _faults_of_metadata(metadata: JSON) -> Iterator[Fault]:
    labels, annotations = metadata.get("labels") or {}, metadata.get("annotations") or {}
    for name, value in labels.items():
        if not (is_label_key(name) and isinstance(value, str) and is_label_value(value)):
            yield Fault(f"metadata.labels.{name}", "is not a valid label")
    for name, value in annotations.items():
        if not (is_label_key(name.lower()) and isinstance(value, str)):
            yield Fault(f"metadata.annotations.{name}", "is not a valid annotation")
    size = sum(len(f"{name}{value}".encode()) for name, value in annotations.items())
    if size > MAX_ANNOTATION_BYTES:
        yield Fault("metadata.annotations", "exceed 256 KiB, with the fields kept there,")


def _compared(body: JSON, model: type[Resource]) -> JSON:
    metadata = body.get("metadata", {})
    annotations = metadata.get("annotations") or {}
    ours = {name: text for name, text in annotations.items() if not name.startswith(KEPT)}
    content: JSON = canonical(body | {"metadata": None}, model)
    return content | {"metadata": {"labels": metadata.get("labels") or {}, "annotations": ours}}


def _changes(before: Any, after: Any, node: JSON, path: str) -> Iterator[tuple[str, str]]:
    if node.get("properties") and not node.get(PRESERVE):
        # A group of fields means no more than the fields in it.
        before, after = ({} if each is None else each for each in (before, after))
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            child = field_of(node, name) or {}
            yield from _changes(before.get(name), after.get(name), child, below(path, name))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from _changes(old, new, node.get("items", {}), f"{path}[{index}]")
    elif before != after:
        yield path, "is lost" if after is None else "appears" if before is None else "changes"
