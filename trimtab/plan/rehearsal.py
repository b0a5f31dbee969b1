"""An API that sends only GETs. Each write is worked out, noted, and seen by the reads after it."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, NamedTuple

import jsonpatch

from trimtab.engine.children import as_stored
from trimtab.errors import AlreadyExists, ApiError, NotFound, TrimtabError
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, clone
from trimtab.kube.compare import merged
from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.redaction import notice_secrets
from trimtab.kube.selectors import Selector
from trimtab.plan import prediction
from trimtab.plan.report import Denial

_NO_PRECONDITIONS = {"metadata": {"uid": None, "resourceVersion": None}}
_FINALIZERS = {"Foreground": "foregroundDeletion", "Orphan": "orphan"}
_POD_GRACE_SECONDS = 30


class Step(NamedTuple):
    kind: Kind
    before: JSON | None
    after: JSON | None


@dataclass
class Notes:
    """What one pass would have done."""

    steps: list[Step] = field(default_factory=list)
    events: list[JSON] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    denials: set[Denial] = field(default_factory=set)
    written: dict[tuple[Kind, Key], JSON | None] = field(default_factory=dict)

    def amend(
        self, kind: Kind, bodies: Iterable[JSON], belongs: Callable[[JSON], bool]
    ) -> list[JSON]:
        """A list as it would be by now."""
        ours = [body for (each, _), body in list(self.written.items()) if each == kind and body]
        untouched = [body for body in bodies if (kind, Key.of(body)) not in self.written]
        return untouched + [clone(body) for body in ours if belongs(body)]

    @contextmanager
    def needing(self, verb: str, kind: Kind, namespace: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                self.denials.add(Denial(verb=verb, resource=kind.resource, namespace=namespace))
            raise


@dataclass(frozen=True)
class Rehearsal(Api):
    notes: Notes = field(default_factory=Notes)

    def request(self, method: str, path: str, body: object = None, **options: Any) -> JSON:
        if method != "GET":
            raise TrimtabError(f"a plan sends no {method}, and cannot foresee the reply to {path}")
        return super().request(method, path, **options)

    def get(self, kind: Kind, key: Key) -> JSON | None:
        if (kind, key) in self.notes.written:
            body = self.notes.written[kind, key]
            return body and clone(body)
        with self.notes.needing("get", kind, key.namespace):
            return super().get(kind, key)

    def list(self, kind: Kind, namespace: str = "", selector: str = "") -> list[JSON]:
        with self.notes.needing("list", kind, namespace):
            live = super().list(kind, namespace, selector)
        matches = Selector.of(selector).matches
        return self.notes.amend(kind, live, lambda body: is_in(namespace, body) and matches(body))

    def create(self, kind: Kind, body: JSON, manager: str = "") -> JSON:
        if kind.name.endswith("Review"):
            return super().create(kind, body, manager)
        if kind.resource in ("events", "events.events.k8s.io"):
            self.notes.events.append(body)
            return body
        if self.get(kind, Key.of(body)):
            raise AlreadyExists(f"{kind.name} {Key.of(body)} already exists", 409)
        return self._note(kind, None, body)

    def patch(
        self,
        kind: Kind,
        key: Key,
        patch: JSON,
        subresource: str = "",
        manager: str = "",
        *,
        dry_run: bool = False,
    ) -> JSON:
        before = self._existing(kind, key)
        after = merged(before, patch)
        return after if dry_run else self._note(kind, before, after)

    def edit(self, kind: Kind, key: Key, operations: Sequence[JSON]) -> JSON:
        before = self._existing(kind, key)
        try:
            return self._note(kind, before, jsonpatch.apply_patch(before, list(operations)))
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException):
            # Their texts quote the object.
            raise ApiError(f"the patch does not apply to {kind.name} {key}", 422) from None

    def apply(self, kind: Kind, body: JSON, manager: str, *, dry_run: bool = False) -> JSON:
        before, intent = self.get(kind, Key.of(body)), _intent(kind, body)
        after = prediction.applied(before, intent, manager) if before else intent
        return after if dry_run else self._note(kind, before, after)

    def replace(self, kind: Kind, body: JSON, manager: str, *, dry_run: bool = False) -> JSON:
        before = self._existing(kind, Key.of(body))
        after = prediction.replaced(before, _intent(kind, body))
        return after if dry_run else self._note(kind, before, after)

    def delete(self, kind: Kind, key: Key, options: JSON | None = None) -> JSON:
        before = self._existing(kind, key)
        self.notes.steps.append(Step(kind, before, None))
        lingering = _terminating(kind, before, (options or {}).get("propagationPolicy"))
        self.notes.written[kind, key] = lingering
        return lingering or before

    def _existing(self, kind: Kind, key: Key) -> JSON:
        if body := self.get(kind, key):
            return body
        raise NotFound(f"{kind.name} {key} is gone", 404)

    def _note(self, kind: Kind, before: JSON | None, after: JSON) -> JSON:
        if kind.is_secret:
            notice_secrets(after)
        born = {"uid": str(uuid.uuid4()), "resourceVersion": "0", "creationTimestamp": timestamp()}
        identity = {name: before["metadata"][name] for name in born} if before else born
        after = clone(merged(as_stored(kind, after), {"metadata": identity}))
        if after == before:
            return after
        after["metadata"]["resourceVersion"] = _next_version(after)
        self.notes.steps.append(Step(kind, before, after))
        self.notes.written[kind, Key.of(after)] = after
        return clone(after)


def is_in(namespace: str, body: JSON) -> bool:
    return namespace in ("", body["metadata"].get("namespace"))


def _intent(kind: Kind, body: JSON) -> JSON:
    return merged(as_stored(kind, body), _NO_PRECONDITIONS | {"status": None})


def _next_version(body: JSON) -> str:
    return str(int(body["metadata"]["resourceVersion"]) + 1)


def _terminating(kind: Kind, body: JSON, propagation: str | None) -> JSON | None:
    """What a deletion would leave for a while."""
    held: JSON = {"finalizers": list(body["metadata"].get("finalizers") or [])}
    if propagation in _FINALIZERS:
        held["finalizers"].append(_FINALIZERS[propagation])
    if kind.resource == "pods":
        held["deletionGracePeriodSeconds"] = _POD_GRACE_SECONDS
    marks = {"deletionTimestamp": timestamp(), "resourceVersion": _next_version(body)}
    return merged(body, {"metadata": held | marks}) if any(held.values()) else None
