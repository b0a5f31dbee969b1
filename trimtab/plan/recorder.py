"""Withholds a plan's writes. Each is worked out, noted, and seen by the reads after it."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import NamedTuple

import jsonpatch

from trimtab.engine.children import as_stored
from trimtab.errors import AlreadyExists, ApiError, NotFound, TrimtabError
from trimtab.kube.client import Api, Operation, Request
from trimtab.kube.codec import JSON, clone
from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.merge_patch import merged
from trimtab.kube.redaction import notice_secrets
from trimtab.plan import prediction
from trimtab.plan.report import Denial

_NO_PRECONDITIONS = {"metadata": {"uid": None, "resourceVersion": None}}
_FINALIZERS = {"Foreground": "foregroundDeletion", "Orphan": "orphan"}
_POD_GRACE_SECONDS = 30


class Step(NamedTuple):
    kind: Kind
    before: JSON | None
    after: JSON | None
    context: str = ""


@dataclass
class Notes:
    """What one pass would have done."""

    steps: list[Step] = field(default_factory=list)
    events: list[JSON] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    denials: set[Denial] = field(default_factory=set)
    written: dict[tuple[Kind, Key], JSON | None] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)
    """For each remote cluster that did not answer a read, why not."""
    context: str = ""
    """Names the cluster of `written`, if it is a remote one."""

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
            if error.status == HTTPStatus.FORBIDDEN and not self.context:
                self.denials.add(Denial(verb=verb, resource=kind.resource, namespace=namespace))
            raise


class Recorder:
    """Stands between a plan and the API server, and lets only GETs through."""

    def __init__(self, api: Api, notes: Notes | None = None) -> None:
        self.notes = notes or Notes()
        self.api = replace(api, intercept=lambda request, _: self.answer(request))
        self._server = api

    def answer(self, request: Request) -> JSON:
        operation = request.operation
        if request.method == "GET":
            return (
                self._existing(operation.kind, operation.key)
                if operation
                else self._server.send(request)
            )
        if operation is None or (
            operation.verb == "create" and operation.kind.name.endswith("Review")
        ):
            raise TrimtabError(
                f"a plan sends no {request.method}, and cannot foresee the reply to {request.path}"
            )
        verb, kind, key = operation
        if verb == "create":
            return self._create(kind, request.body)
        if verb == "delete":
            return self._delete(kind, key, request.body or {})
        before = self._get(kind, key) if verb == "apply" else self._existing(kind, key)
        after = _changed(operation, before, request)
        return after if request.is_dry_run else self._note(kind, before, after)

    def _create(self, kind: Kind, body: JSON) -> JSON:
        if kind.resource in ("events", "events.events.k8s.io"):
            self.notes.events.append(body)
            return body
        if self._get(kind, Key.of(body)):
            raise AlreadyExists(f"{kind.name} {Key.of(body)} already exists", 409)
        return self._note(kind, None, body)

    def _delete(self, kind: Kind, key: Key, options: JSON) -> JSON:
        before = self._existing(kind, key)
        self.notes.steps.append(Step(kind, before, None, self.notes.context))
        lingering = _terminating(kind, before, options.get("propagationPolicy"))
        self.notes.written[kind, key] = lingering
        return lingering or before

    def _get(self, kind: Kind, key: Key) -> JSON | None:
        if (kind, key) in self.notes.written:
            body = self.notes.written[kind, key]
            return body and clone(body)
        with self.notes.needing("get", kind, key.namespace):
            return self._server.get(kind, key)

    def _existing(self, kind: Kind, key: Key) -> JSON:
        if body := self._get(kind, key):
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
        self.notes.steps.append(Step(kind, before, after, self.notes.context))
        self.notes.written[kind, Key.of(after)] = after
        return clone(after)


def is_in(namespace: str, body: JSON) -> bool:
    return namespace in ("", body["metadata"].get("namespace"))


def _changed(operation: Operation, before: JSON | None, request: Request) -> JSON:
    verb, kind, key = operation
    if before is None:
        return _intent(kind, request.body)
    if verb == "apply":
        return prediction.applied(
            before, _intent(kind, request.body), request.query["fieldManager"]
        )
    if verb == "replace":
        return prediction.replaced(before, _intent(kind, request.body))
    if verb == "patch":
        return merged(before, request.body)
    try:
        return dict(jsonpatch.apply_patch(before, list(request.body)))
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException):
        # Their texts quote the object.
        raise ApiError(f"the patch does not apply to {kind.name} {key}", 422) from None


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
