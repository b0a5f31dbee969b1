"""Leaves out the writes that would change nothing.

Most are told by a local comparison. For the others the server is the judge, and the backend
remembers its answer under the values that were in question, so it holds for as long as they do.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus

from trimtab.engine import children
from trimtab.engine.backend import Backend
from trimtab.engine.writer import Writer, substance_of
from trimtab.errors import ApiError, Conflict
from trimtab.kube import drift
from trimtab.kube.codec import JSON
from trimtab.kube.drift import Difference, Path
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.managed_fields import is_untouched
from trimtab.kube.merge_patch import merge_diff, merged
from trimtab.kube.schema import Schema

OLDER_CRD_SECONDS = 600
"""How soon a status field that the CRD lacked is tried again."""
MOST_CONFLICTS = 5
_MARK: Path = ("metadata", "annotations", children.INTENT)


class Convergence:
    def __init__(self, backend: Backend, writer: Writer) -> None:
        self._backend = backend
        self._writer = writer

    def apply(self, kind: Kind, live: JSON | None, intent: JSON, schema: Schema) -> JSON:
        """Write it, and remember what the server made of it."""
        after = self._writer.apply(kind, live, intent)
        differences = drift.from_intent(after, intent, schema)
        if live and differences and _has_empty_part(intent):
            after = self._with_empty_parts(kind, after, intent, schema)
            differences = drift.from_intent(after, intent, schema)
        if differences:
            self._backend.note_noop(kind, after, _apply_facts(intent, differences))
        return after

    def repair(
        self, kind: Kind, live: JSON, intent: JSON, schema: Schema, found: Sequence[Difference]
    ) -> JSON:
        """Apply over an object that differs from the intent, unless that would change nothing."""
        if any(each.path == _MARK and each.live for each in found):  # Another intent was applied.
            return self.apply(kind, live, intent, schema)
        if self._backend.is_noop(kind, live, _apply_facts(intent, found)):
            return live
        try:
            if self._needs_repair(kind, live, intent, schema, found):
                return self.apply(kind, live, intent, schema)
        except ApiError as error:
            is_immutable = error.status == HTTPStatus.UNPROCESSABLE_ENTITY
            if not (is_immutable and self._is_as_admitted(kind, live, found)):
                raise
        self._backend.note_noop(kind, live, _apply_facts(intent, found))
        return live

    def impose(
        self, kind: Kind, before: JSON | None, body: JSON, manager: str, replace: bool
    ) -> JSON:
        if before is None or "managedFields" in before["metadata"]:
            return self._writer.impose(kind, before, body, manager, replace)
        # The cache does not say who owns the fields, so no dry run could look the same as it.
        if self._backend.is_noop(kind, before, [manager, replace, body, substance_of(before)]):
            return before
        after = self._writer.impose(kind, self._with_owners(kind, before), body, manager, replace)
        self._backend.note_noop(kind, after, [manager, replace, body, substance_of(after)])
        return after

    def patch(self, kind: Kind, before: JSON, changes: JSON) -> JSON:
        def differences(body: JSON) -> list[Difference]:
            wanted = children.as_stored(kind, merged(body, changes))
            return [] if wanted == body else drift.from_whole(body, wanted)

        def facts(body: JSON) -> object:
            return [changes, substance_of(body), "status" in changes and body.get("status")]

        if not (found := differences(before)):
            return before
        if not drift.is_sure(found) and self._backend.is_noop(kind, before, facts(before)):
            return before
        after = self._writer.patch(kind, before, changes)
        if (found := differences(after)) and not drift.is_sure(found):
            self._backend.note_noop(kind, after, facts(after))
        return after

    def set_status(
        self, kind: Kind, before: JSON, status: JSON, write: Callable[[JSON], JSON]
    ) -> JSON:
        """`write` sends a merge patch of the status."""
        if not (found := _status_differences(before, status)):
            return before
        facts = _status_facts(before, status, found)
        if facts and self._backend.is_noop(kind, before, facts):
            return before
        after = write(merge_diff(before.get("status") or {}, status))
        if facts := _status_facts(after, status, _status_differences(after, status)):
            self._backend.note_noop(kind, after, facts)
        return after

    def _with_empty_parts(self, kind: Kind, live: JSON, intent: JSON, schema: Schema) -> JSON:
        """The server removes a map or a list that an apply empties, and the next puts it back.

        A later pass would take the gap for a webhook's doing, so a conflict is retried here.
        """
        for _ in range(MOST_CONFLICTS):
            with suppress(Conflict):
                is_lacking = self._would_change(kind, live, intent, schema)
                return self._writer.apply(kind, live, intent) if is_lacking else live
            newer = self._backend.api.get(kind, Key.of(live))
            if not newer or _identity(newer) != _identity(live):
                break
            live = newer
        raise Conflict(f"{kind.name} {Key.of(live)} has changed since it was applied", 409)

    def _needs_repair(
        self, kind: Kind, live: JSON, intent: JSON, schema: Schema, found: Sequence[Difference]
    ) -> bool:
        if not (drift.is_sure(found) or self._would_change(kind, live, intent, schema)):
            return False
        # Anyone who may write an object can forge its managedFields, so they excuse nothing else.
        replaces_pods = all("template" in each.path for each in found)
        return not (replaces_pods and self._is_as_admitted(kind, live, found))

    def _would_change(self, kind: Kind, live: JSON, intent: JSON, schema: Schema) -> bool:
        now, then = substance_of(live), substance_of(self._writer.try_apply(kind, live, intent))
        if now == then or drift.builtin_schema(live).id:
            return now != then
        return bool(drift.from_whole(now, then, schema, by_meaning=True))

    def _is_as_admitted(self, kind: Kind, live: JSON, found: Sequence[Difference]) -> bool:
        """Whether a webhook made these differences as we wrote it, and nobody's edit did."""
        if kind.is_secret:  # Its mark does not cover its values.
            return False
        live, paths = self._with_owners(kind, live), [_MARK, *(each.path for each in found)]
        return all(is_untouched(live, path, self._writer.manager) for path in paths)

    def _with_owners(self, kind: Kind, body: JSON) -> JSON:
        if "managedFields" in body["metadata"]:
            return body
        live = self._backend.api.get(kind, Key.of(body))
        if live is None or substance_of(live) != substance_of(body):
            raise Conflict(f"{kind.name} {Key.of(body)} has changed since it was read", 409)
        return live


def is_other_status(body: JSON, status: JSON) -> bool:
    """Whether the stored status is more than this one with defaults."""
    return any(each.sure or each.live is None for each in _status_differences(body, status))


def _status_differences(body: JSON, status: JSON) -> list[Difference]:
    stored = body.get("status") or {}
    if not merge_diff(stored, status):
        return []
    head = {name: body.get(name, "") for name in ("apiVersion", "kind")}
    return drift.from_whole(head | {"status": stored}, head | {"status": merged({}, status)})


def _apply_facts(intent: JSON, found: Sequence[Difference]) -> object:
    return [intent, sorted(([each.path, each.live] for each in found), key=lambda x: repr(x[0]))]


def _status_facts(body: JSON, status: JSON, found: Sequence[Difference]) -> object:
    """None if it is plainly another status, so that the usual write asks the backend nothing."""
    stored = body.get("status")
    if found and not drift.is_sure(found):
        return ["status", stored, status]
    if found and stored and _is_part_of(stored, status):
        return ["status", stored, status, time.time() // OLDER_CRD_SECONDS]
    return None


def _is_part_of(part: object, whole: object) -> bool:
    """Whether a CRD could have made `part` by dropping fields from `whole`."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_is_part_of(part[name], whole[name]) for name in part.keys() & whole.keys())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_is_part_of, part, whole))
    return part == whole


def _identity(body: JSON) -> object:
    metadata = body["metadata"]
    return metadata["uid"], (metadata.get("annotations") or {}).get(children.INTENT)


def _has_empty_part(value: object) -> bool:
    if not isinstance(value, dict | list):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return not value or any(map(_has_empty_part, parts))
