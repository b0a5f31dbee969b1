"""Brings one resource into line: read it, decide, write."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from trimtab import JSON, ApiError, Conflict, Context, Invalid, Key, UnknownField, View
from trimtab.controllers.eno import metrics
from trimtab.controllers.eno.lookup import look_up_any
from trimtab.controllers.eno.models import Composition, ResourceState
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.portable.manifests import target_type
from trimtab.controllers.eno.resources import errors
from trimtab.controllers.eno.resources.entries import Entry
from trimtab.controllers.eno.resources.intent import Intent, earlier_body, intent_for, merge_patch
from trimtab.controllers.eno.resources.ownership import taken_over
from trimtab.controllers.eno.resources.readiness import ready_since
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.controllers.eno.status import whole_seconds

MOST_ROUNDS = 4
OUTAGE_RETRY_SECONDS = 30

Earlier = Callable[[Entry], Entry | None]
"""Finds the same resource in the previous synthesis."""

_COUNTED_AS = {"replace": "apply", "merge": "apply"}


class SyncResult(NamedTuple):
    state: ResourceState
    again_in: float | None = None
    """After a failure, the longest that its backoff may last."""
    failed: bool = False


def sync_resource(
    entry: Entry,
    composition: Composition,
    ctx: Context,
    *,
    deleting: bool,
    earlier: Earlier = lambda _: None,
) -> SyncResult:
    began, sync = time.monotonic(), _Sync(entry, composition, ctx, deleting, earlier)
    try:
        return sync.converge()
    except Conflict:
        return SyncResult(entry.state, failed=True)
    except (ApiError, Invalid) as error:
        return sync.after_failure(error)
    finally:
        ctx.observe(metrics.RECONCILE_SECONDS, time.monotonic() - began)


class _Sync:
    def __init__(
        self, entry: Entry, composition: Composition, ctx: Context, deleting: bool, earlier: Earlier
    ) -> None:
        self._entry, self._composition, self._ctx = entry, composition, ctx
        self._deleting, self._earlier = deleting, earlier
        self._settings = ctx.settings(EnoSettings)
        self._cluster = ctx.remote(self._settings.remote)
        self._decided: tuple[Intent, View | None] | None = None
        """The latest intent, and the object that it was for."""

    def converge(self) -> SyncResult:
        entry, merges = self._entry, self._settings.disable_ssa
        live, written = self._read(), None
        for _ in range(MOST_ROUNDS):
            intent = intent_for(
                entry, live, self._composition, deleting=self._deleting, merges=merges
            )
            self._decided = intent, live
            # Overrides may ask for something else, now that the object has changed.
            if intent.action is None or (intent.action != "delete" and intent.body == written):
                return self._conclude(intent, live)
            try:
                live, written = self._write(intent, live), intent.body
            except UnknownField as refusal:
                if not (live and entry.is_settled):
                    raise
                # It was written while such a field was dropped. It runs, so its readiness counts.
                note = f"{refusal}. It is left as it is until the manifest is corrected"
                self._ctx.event(self._composition, "UnknownField", note, warning=True)
                return self._conclude(intent, live)
        return SyncResult(entry.state, failed=True)

    def after_failure(self, error: errors.Failure) -> SyncResult:
        entry, summary = self._entry, errors.summary_of(error)
        # Without an answer, the message is our own and quotes no object.
        said = str(error) if isinstance(error, ApiError) and error.status in (0, 401) else summary
        self._ctx.log.warning("cannot reconcile a resource", resource=entry.description, error=said)
        shown = errors.explain(entry, error, remote=self._settings.remote is not None)
        wait: float | None = OUTAGE_RETRY_SECONDS if errors.is_outage(error) else None
        state = entry.state
        if entry.fails_open(self._settings.fail_open) and (excused := self._excused(error)):
            state, shown = excused, shown or f"{entry.description} failed with {summary}"
            wait = wait if state.ready else wait or self._settings.readiness_poll_interval
        elif state.reconciled and not self._deleting:
            shown = None
        update = {"reconciliation_error": shown} if shown else {}
        return SyncResult(state.model_copy(update=update), wait, failed=True)

    def _excused(self, error: errors.Failure) -> ResourceState | None:
        """Its state if it fails open. A deletion is given up only if the server has refused it."""
        entry, now = self._entry, datetime.now(UTC)
        if self._decided is None:
            is_removed = self._deleting or entry.is_tombstone
            return None if is_removed else ResourceState(reconciled=True, ready=entry.state.ready)
        intent, live = self._decided
        if intent.removes and (intent.policy.is_foreground or not errors.is_refusal(error)):
            return None
        given_up = intent._replace(gone=intent.removes)
        return self._state(given_up, live, now)

    def _read(self) -> View | None:
        identity = self._entry.identity
        key = Key(identity.namespace, identity.name)
        return look_up_any(self._cluster, *target_type(self._entry.item), key)

    def _write(self, intent: Intent, live: View | None) -> View | None:
        after: View | None
        if live and intent.action == "delete":
            self._cluster.delete(live)
            after = self._read()
        elif live and intent.action == "patch":
            after = self._cluster.patch(live, intent.body["patch"]["ops"])
        elif live and intent.action == "merge":
            changes = merge_patch(live.to_json(), self._earlier_body(live), intent.body)
            after = self._cluster.patch(live, changes)
        else:
            after = self._store(intent, live)
        if not (live and after and after.resource_version == live.resource_version):
            action = str(intent.action)
            self._ctx.count(metrics.ACTIONS, action=_COUNTED_AS.get(action, action))
        return after

    def _store(self, intent: Intent, live: View | None) -> View:
        cluster, manager = self._cluster, keys.FIELD_MANAGER
        wanted = cluster.kind(*target_type(self._entry.item)).from_json(intent.body)
        if wanted.kind.namespaced and not wanted.namespace:
            raise ApiError(f"{self._entry.description} needs metadata.namespace", 400)
        if intent.action == "create":
            return cluster.create(wanted, owned=False)
        if live is None or intent.action == "replace":
            return cluster.impose(wanted, live, manager=manager, replace=live is not None)
        earlier = self._earlier_body(live)
        if not live.metadata.get("managedFields"):
            # Someone has erased them. An apply has the server name an owner for every field.
            live = cluster.impose(wanted, live, manager=manager)
        if owners := taken_over(live.to_json(), earlier, intent.body, self._settings):
            edit = {"op": "add", "path": "/metadata/managedFields", "value": owners}
            live = cluster.patch(live, [edit])
        return cluster.impose(wanted, live, manager=manager)

    def _earlier_body(self, live: View) -> JSON | None:
        """Only until this synthesis has been applied. Then a dropped field is anyone's to set."""
        earlier = None if self._entry.is_settled else self._earlier(self._entry)
        if earlier is None or earlier.text == self._entry.text:
            return None
        return earlier_body(earlier, self._entry, live, self._composition)

    def _conclude(self, intent: Intent, live: View | None) -> SyncResult:
        settings, state = self._settings, self._state(intent, live, datetime.now(UTC))
        waiting = state.ready is None or (intent.removes and not intent.gone)
        interval = None if self._entry.is_tombstone else intent.policy.interval(settings)
        waits = [interval, settings.readiness_poll_interval if waiting else None]
        return SyncResult(state, min(filter(None, waits), default=None))

    def _state(self, intent: Intent, live: View | None, now: datetime) -> ResourceState:
        entry = self._entry
        if entry.is_tombstone:
            ready = whole_seconds(now) if intent.gone else None
        else:
            ready = ready_since(
                entry.item, live.to_json() if live else None, self._composition, now
            )
        ready = entry.state.ready or ready
        return ResourceState(reconciled=True, ready=ready, deleted=intent.gone or None)
