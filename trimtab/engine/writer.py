"""The one place that every write of a reconcile goes through."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from trimtab.engine import events
from trimtab.engine.backend import Backend, Change
from trimtab.errors import AlreadyExists, ApiError, NotFound, UnknownField
from trimtab.kube import unknown_fields
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.merge_patch import merged
from trimtab.kube.schema import Schema
from trimtab.logs import log

WARN_AGAIN_SECONDS = 1800
MAX_PATHS = 8
MAX_PATH_LENGTH = 80
# No object has this version, and the server ignores it when the apply creates one.
_ONLY_IF_ABSENT = {"metadata": {"resourceVersion": "1"}}


Request = Callable[[Api], JSON]


class Writer:
    """Adds preconditions, and tells the backend of each outcome, known or not.

    It sends through `Backend.api`, which checks the claim before every attempt.
    An unknown field is refused, unless that would hold up a deletion.
    """

    def __init__(self, backend: Backend, local: "Writer | None" = None) -> None:
        """One for a remote cluster tells the pass's `local` writer what it did."""
        self._backend = backend
        self._local = local or self
        self._api = dataclasses.replace(backend.api, strict=True)
        self._successors: dict[tuple[str, str], JSON] = {}
        self.manager = f"trimtab-{backend.spec.name}"
        self.wrote = False
        self.removed = False
        """Whether a write has deleted an object, or let it go."""
        self.dropped = False
        """Whether a write has gone ahead without an unknown field."""
        self.attempts: list[JSON] = []
        self.cleaning_up: tuple[Kind, JSON] | None = local.cleaning_up if local else None
        """The reconciled object, if it is terminating."""

    def latest(self, body: JSON) -> JSON:
        """The object as this pass's own writes left it, so that they do not conflict."""
        while successor := self._successors.get(_revision(body)):
            body = successor
        return body

    def create(self, kind: Kind, body: JSON, lenient_for: tuple[Kind, JSON] | None = None) -> JSON:
        """`lenient_for` is the object to warn about an unknown field, in place of a refusal."""
        write = _described("create", kind, body)
        try:
            after = self._store(
                write, lambda api: api.create(kind, body, self.manager), lenient_for=lenient_for
            )
        except UnknownField:
            # The server looks at the fields first, and what an earlier release made is running.
            if self._exists(kind, Key.of(body)):
                raise AlreadyExists(f"{kind.name} {Key.of(body)} already exists", 409) from None
            raise
        return self._record(Change(kind, None, after))

    def apply(self, kind: Kind, before: JSON | None, intent: JSON) -> JSON:
        body = _guarded(intent, before) if before else merged(intent, _ONLY_IF_ABSENT)
        request = partial(_applied, kind, body, self.manager, False)
        after = self._store(_described("apply", kind, intent), request)
        return self._record(Change(kind, before, after))

    def try_apply(self, kind: Kind, before: JSON, intent: JSON) -> JSON:
        """What `apply` would store."""
        request = partial(_applied, kind, _guarded(intent, before), self.manager, True)
        return self._dry_run(_described("apply", kind, intent), request)

    def patch(
        self,
        kind: Kind,
        before: JSON,
        patch: JSON,
        subresource: str = "",
        declared: Schema | None = None,
    ) -> JSON:
        """A field that is `declared` is no misspelling, so an older CRD may drop it."""
        key, body = Key.of(before), _guarded(patch, before)
        write = _described("patch", kind, before) | {"fields": _paths(patch)}
        after = self._store(
            write,
            lambda api: api.patch(kind, key, body, subresource, self.manager),
            (kind, before),
            declared,
        )
        released = "deletionTimestamp" in after["metadata"] and not _is_held(after)
        return self._record(Change(kind, before, after, gone=released))

    def impose(
        self, kind: Kind, before: JSON | None, body: JSON, manager: str, replace: bool
    ) -> JSON:
        write = _described("update" if replace else "apply", kind, body)
        sent = _guarded(body, before) if before else body
        request = partial(_replaced if replace else _applied, kind, sent, manager)
        if before:
            foreseen = self._dry_run(write, partial(request, True))
            if _with_fields_of(manager, foreseen) == _with_fields_of(manager, before):
                return before
        return self._record(Change(kind, before, self._store(write, partial(request, False))))

    def edit(self, kind: Kind, before: JSON, operations: Sequence[JSON]) -> JSON:
        version = _preconditions(before)["resourceVersion"]
        body = [*operations, {"op": "add", "path": "/metadata/resourceVersion", "value": version}]
        write, key = _described("patch", kind, before), Key.of(before)
        after = self._store(write, lambda api: api.edit(kind, key, body), (kind, before))
        return self._record(Change(kind, before, after))

    def delete(self, kind: Kind, before: JSON, propagation: str) -> None:
        options = {"propagationPolicy": propagation, "preconditions": _preconditions(before)}
        reply: JSON = {}
        with suppress(NotFound):
            write = _described("delete", kind, before)
            reply = self._send(write, lambda: self._api.delete(kind, Key.of(before), options))
        if reply.get("metadata", {}).get("deletionTimestamp") and _is_held(reply):
            self._record(Change(kind, before, reply))
        else:
            self._record(Change(kind, before, before, gone=True, ours=bool(reply)))

    def _exists(self, kind: Kind, key: Key) -> bool:
        with suppress(ApiError):
            return self._api.get(kind, key) is not None
        return False

    def _dry_run(self, write: JSON, request: Request) -> JSON:
        try:
            return request(self._backend.api if self.cleaning_up else self._api)
        except UnknownField as refusal:
            raise _naming(write, refusal) from None

    def _store(
        self,
        write: JSON,
        request: Request,
        target: tuple[Kind, JSON] | None = None,
        declared: Schema | None = None,
        lenient_for: tuple[Kind, JSON] | None = None,
    ) -> JSON:
        try:
            return self._send(write, partial(request, self._api))
        except UnknownField as error:
            refusal = _naming(write, error)
        is_going = target and target[1]["metadata"].get("deletionTimestamp")
        if about := self.cleaning_up or (target if is_going else None):
            why = "so as not to hold up the deletion"
        elif target and declared and _are_declared(refusal.fields, declared):
            about, why = target, "since the installed CRD is older than the controller: update it"
        elif lenient_for:
            about, why = lenient_for, "as it was before"
        else:
            raise refusal
        self.dropped = True
        # First, since the object may be gone afterwards.
        beside_it = self._local if self.cleaning_up else self
        beside_it._warn(*about, f"{refusal}. The rest is stored, {why}")
        return self._send(write, partial(request, self._backend.api))

    def _warn(self, kind: Kind, about: JSON, note: str) -> None:
        # Not `emit_throttled`, which raises while Redis is down and would hold up a deletion.
        facts = [note, time.time() // WARN_AGAIN_SECONDS]
        if not self._backend.is_noop(kind, about, facts):
            log.warning("an unknown field is dropped", why=note)
            reporter = self._backend.spec.root
            events.emit(self._backend.api, reporter, about, "UnknownField", note, warning=True)
            self._backend.note_noop(kind, about, facts)

    def _send(self, write: JSON, request: Callable[[], JSON]) -> JSON:
        if context := self._backend.context:
            write = write | {"context": context}
        try:
            reply = request()
        except ApiError as error:
            self._local.attempts.append(write | {"failed": error.summary})
            if error.outcome_unknown:
                self._backend.note_unconfirmed_write()
            raise
        self._local.attempts.append(write)
        return reply

    def _record(self, change: Change) -> JSON:
        before, after = change.before, change.after
        moved = before is None or _revision(before) != _revision(after)
        if moved and before:
            self._successors[_revision(before)] = after
        if moved or change.gone:
            self._local.wrote = True
            self._local.removed |= change.gone
            self._backend.record(change)
        return after


def _applied(kind: Kind, body: JSON, manager: str, dry_run: bool, api: Api) -> JSON:
    """The server drops no field from an apply, and may name only one in each refusal."""
    while True:
        try:
            return api.apply(kind, body, manager, dry_run=dry_run)
        except UnknownField as refusal:
            rest = unknown_fields.without(body, refusal.fields)
            if api.strict or rest == body:
                raise
            body = rest


def _replaced(kind: Kind, body: JSON, manager: str, dry_run: bool, api: Api) -> JSON:
    return api.replace(kind, body, manager, dry_run=dry_run)


def _are_declared(fields: Sequence[str], schema: Schema) -> bool:
    return schema.is_struct and all(unknown_fields.is_declared(each, schema) for each in fields)


def _naming(write: JSON, refusal: UnknownField) -> UnknownField:
    return UnknownField(refusal.fields, subject=f"{write['kind']} {write['object'].lstrip('/')}")


def _described(verb: str, kind: Kind, body: JSON) -> JSON:
    return {"verb": verb, "kind": kind.name, "object": str(Key.of(body))}


def _paths(patch: JSON) -> list[str]:
    """Two levels deep, and so without the user's own keys under labels and annotations."""
    paths = [
        f"{top}.{name}"[:MAX_PATH_LENGTH] if name else top
        for top, value in patch.items()
        for name in (value if isinstance(value, dict) and value else [""])
    ]
    return paths[:MAX_PATHS]


def substance_of(body: JSON) -> JSON:
    """Without what changes whenever anyone writes the object or its status."""
    metadata = dict.fromkeys(("resourceVersion", "generation", "managedFields"))
    return merged(body, {"status": None, "metadata": metadata})


def _with_fields_of(manager: str, body: JSON) -> tuple[JSON, list[JSON]]:
    """What a write by this manager is meant to change, the fields that it owns included."""
    entries = body["metadata"].get("managedFields") or []
    owned = [each.get("fieldsV1") for each in entries if each.get("manager") == manager]
    return substance_of(body), owned


def _revision(body: JSON) -> tuple[str, str]:
    metadata = body["metadata"]
    return metadata.get("uid", ""), metadata.get("resourceVersion", "")


def _preconditions(body: JSON) -> JSON:
    uid, version = _revision(body)
    if not (uid and version):
        raise TypeError(f"this {body['kind']} was not read from the cluster: use ctx.get first")
    return {"uid": uid, "resourceVersion": version}


def _guarded(change: JSON, before: JSON) -> JSON:
    return change | {"metadata": change.get("metadata", {}) | _preconditions(before)}


def _is_held(body: JSON) -> bool:
    metadata = body["metadata"]
    in_spec = body["kind"] == "Namespace" and body.get("spec", {}).get("finalizers")
    return bool(metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds") or in_spec)
