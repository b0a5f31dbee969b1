"""Finds misspelt fields in the built-in parts of a custom resource, such as its pod templates.

A CRD leaves those parts open, so that a field of a newer Kubernetes is not dropped. Our own table
says which fields are surely right, and the cluster's OpenAPI judges the others.
"""

import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from trimtab.errors import Fault, NotFound, field_path, unknown
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.model_schema import schema_of
from trimtab.kube.models import CORRECTION, Resource
from trimtab.kube.objects import ObjectT
from trimtab.kube.schema import Schema
from trimtab.kube.transport import Transport

TRUSTED_SECONDS = 300
"""A cluster's OpenAPI is megabytes long, so no tenant may make us fetch it more often."""
MAX_NAMED = 10

_Fields = Mapping[str, Collection[str]]
_fetched: WeakKeyDictionary[Transport, dict[str, tuple[_Fields, float]]] = WeakKeyDictionary()
_lock = threading.Lock()


class Typo(NamedTuple):
    steps: tuple[str | int, ...]
    part: Schema

    @property
    def identity(self) -> tuple[str, str]:
        """The same wherever its part stands, since a list may be reordered."""
        return self.part.id, str(self.steps[-1])


def typos_in(api: Api, kind: Any, body: JSON) -> list[Typo]:
    """Of a custom resource, only the spec is its author's."""
    written = {"spec": body.get("spec")} if issubclass(kind, Resource) else body
    unlisted = _unlisted(written, schema_of(kind), ())
    return [each for each in unlisted if each.steps[-1] not in _served_fields(api, each.part)]


def faults_of(typos: list[Typo]) -> list[Fault]:
    faults = []
    for typo in typos[:MAX_NAMED]:
        problem = unknown("field", typo.identity[1], list(typo.part.fields))
        faults.append(Fault(field_path(typo.steps), problem.partition("; choose from")[0]))
    return faults


@contextmanager
def overlooking(typos: Collection[Typo]) -> Iterator[None]:
    """Within the block, custom resources are read without these fields. `stored_json` has them."""
    identities = {each.identity for each in typos}

    def corrected(kind: type[Resource], body: JSON) -> JSON:
        return dict(_without(body, schema_of(kind), identities))

    token = CORRECTION.set(corrected if identities else None)
    try:
        yield
    finally:
        CORRECTION.reset(token)


def as_written(obj: ObjectT) -> ObjectT:
    """With any fields that are being overlooked."""
    if CORRECTION.get() is None:
        return obj
    with overlooking(()):
        return obj.from_json(obj.stored_json())


def has_builtin_parts(kind: type[Resource]) -> bool:
    """Whether its spec has any."""
    pending, seen = [schema_of(kind).field("spec")], set()
    while pending:
        if (schema := pending.pop()).id:
            return True
        if schema.type and (mark := schema.reference or schema) not in seen:
            seen.add(mark)
            pending += *schema.fields.values(), schema.element
    return False


def _unlisted(value: object, schema: Schema, steps: tuple[str | int, ...]) -> Iterator[Typo]:
    if isinstance(value, list) and schema.type == "array":
        for index, item in enumerate(value):
            yield from _unlisted(item, schema.element, (*steps, index))
    elif isinstance(value, dict) and schema.type == "object":
        for name, item in value.items():
            if schema.id and name not in schema.fields:
                yield Typo((*steps, name), schema)
            elif isinstance(item, dict | list):
                yield from _unlisted(item, schema.field(name), (*steps, name))


def _without(value: Any, schema: Schema, identities: Collection[tuple[str, str]]) -> Any:
    if isinstance(value, list) and schema.type:
        return [_without(item, schema.element, identities) for item in value]
    if not (isinstance(value, dict) and schema.type):
        return value
    return {
        name: _without(item, schema.field(name), identities)
        for name, item in value.items()
        if (schema.id, name) not in identities
    }


def _served_fields(api: Api, part: Schema) -> Collection[str]:
    with _lock:
        known = _fetched.setdefault(api.transport, {})
        fields, stale_at = known.get(part.document, ({}, 0))
        if time.monotonic() > stale_at:
            fields = _fetch(api, part.document)
            known[part.document] = fields, time.monotonic() + TRUSTED_SECONDS
    return fields.get(part.id, ())


def _fetch(api: Api, document: str) -> _Fields:
    try:
        definitions = api.request("GET", f"/openapi/v3/{document}")["components"]["schemas"]
    except NotFound:  # This cluster is older than that group's version.
        return {}
    return {id: frozenset(each.get("properties", ())) for id, each in definitions.items()}
