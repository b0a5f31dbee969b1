"""The one place that every write of a reconcile goes through."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from trimtab.engine.backend import Backend, Change
from trimtab.errors import ApiError, NotFound
from trimtab.kube.codec import JSON
from trimtab.kube.compare import merged
from trimtab.kube.kinds import Key, Kind

MAX_PATHS = 8
MAX_PATH_LENGTH = 80
# No object has this version, and the server ignores it when the apply creates one.
_ONLY_IF_ABSENT = {"metadata": {"resourceVersion": "1"}}


class Writer:
    """Adds preconditions, and tells the backend of each outcome, known or not.

    The backend's `Api` checks the lease, the deadline and the rate before each request.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._api = backend.api
        self._manager = f"trimtab-{backend.enabled.name}"
        self._successors: dict[tuple[str, str], JSON] = {}
        self.wrote = False
        self.attempts: list[JSON] = []

    def latest(self, body: JSON) -> JSON:
        """The object as this pass's own writes left it, so that they do not conflict."""
        while successor := self._successors.get(_revision(body)):
            body = successor
        return body

    def create(self, kind: Kind, body: JSON) -> JSON:
        after = self._send(
            _described("create", kind, body), lambda: self._api.create(kind, body, self._manager)
        )
        return self._record(Change(kind, None, after))

    def apply(self, kind: Kind, before: JSON | None, intent: JSON) -> JSON:
        body = _guarded(intent, before) if before else merged(intent, _ONLY_IF_ABSENT)
        after = self._send(
            _described("apply", kind, intent), lambda: self._api.apply(kind, body, self._manager)
        )
        return self._record(Change(kind, before, after))

    def patch(self, kind: Kind, before: JSON, patch: JSON, subresource: str = "") -> JSON:
        key, body = Key.of(before), _guarded(patch, before)
        write = _described("patch", kind, before) | {"fields": _paths(patch)}
        after = self._send(
            write, lambda: self._api.patch(kind, key, body, subresource, self._manager)
        )
        released = "deletionTimestamp" in after["metadata"] and not _is_held(after)
        return self._record(Change(kind, before, after, gone=released))

    def impose(
        self, kind: Kind, before: JSON | None, body: JSON, manager: str, replace: bool
    ) -> JSON:
        put = self._api.replace if replace else self._api.apply
        request = partial(put, kind, _guarded(body, before) if before else body, manager)
        if before and _substance(request(dry_run=True), manager) == _substance(before, manager):
            return before
        after = self._send(_described("update" if replace else "apply", kind, body), request)
        return self._record(Change(kind, before, after))

    def edit(self, kind: Kind, before: JSON, operations: Sequence[JSON]) -> JSON:
        version = _preconditions(before)["resourceVersion"]
        body = [*operations, {"op": "add", "path": "/metadata/resourceVersion", "value": version}]
        after = self._send(
            _described("patch", kind, before), lambda: self._api.edit(kind, Key.of(before), body)
        )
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

    def _send(self, write: JSON, request: Callable[[], JSON]) -> JSON:
        try:
            reply = request()
        except ApiError as error:
            self.attempts.append(write | {"failed": error.summary})
            if error.outcome_unknown:
                self._backend.doubt()
            raise
        self.attempts.append(write)
        return reply

    def _record(self, change: Change) -> JSON:
        before, after = change.before, change.after
        moved = before is None or _revision(before) != _revision(after)
        if moved and before:
            self._successors[_revision(before)] = after
        if moved or change.gone:
            self.wrote = True
            self._backend.record(change)
        return after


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


def _substance(body: JSON, manager: str) -> JSON:
    """What a write by this manager is meant to change, the fields that it owns included."""
    entries = body["metadata"].get("managedFields") or []
    owned = [each.get("fieldsV1") for each in entries if each.get("manager") == manager]
    metadata = {"resourceVersion": None, "generation": None, "managedFields": owned}
    return body | {"status": None, "metadata": body["metadata"] | metadata}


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
