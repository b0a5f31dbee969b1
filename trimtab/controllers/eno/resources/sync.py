"""Brings one resource into line: read it, decide, write."""

import time
from datetime import UTC, datetime
from typing import NamedTuple

from trimtab import ApiError, Conflict, Context, Invalid, Key, UnknownField, View
from trimtab.controllers.eno import metrics
from trimtab.controllers.eno.lookup import look_up_any
from trimtab.controllers.eno.models import Composition, ResourceState
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.portable.manifests import target_type
from trimtab.controllers.eno.resources.entries import Entry
from trimtab.controllers.eno.resources.intent import Intent, intent_for
from trimtab.controllers.eno.resources.readiness import ready_since
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.controllers.eno.status import whole_seconds

MOST_ROUNDS = 4
MAX_ERROR_LENGTH = 1024

_REPORTED = (400, 401, 403, 404, 405, 406, 410, 413, 422, 500)
_TYPE_ERROR = "failed to create typed patch object"


class SyncResult(NamedTuple):
    state: ResourceState
    again_in: float | None = None
    failed: bool = False


def sync_resource(
    entry: Entry, composition: Composition, ctx: Context, *, deleting: bool
) -> SyncResult:
    began = time.monotonic()
    try:
        return _converge(entry, composition, ctx, deleting)
    except Conflict:
        return SyncResult(entry.state, failed=True)
    except (ApiError, Invalid) as error:
        summary = error.summary if isinstance(error, ApiError) else error.reason
        ctx.log.warning("cannot reconcile a resource", resource=_describe(entry), error=summary)
        shown = None if entry.state.reconciled and not deleting else _explain(entry, error)
        update = {"reconciliation_error": shown} if shown else {}
        return SyncResult(entry.state.model_copy(update=update), failed=True)
    finally:
        ctx.observe(metrics.RECONCILE_SECONDS, time.monotonic() - began)


def _converge(entry: Entry, composition: Composition, ctx: Context, deleting: bool) -> SyncResult:
    live, written = _read(entry, ctx), None
    for _ in range(MOST_ROUNDS):
        intent = intent_for(entry, live, composition, deleting=deleting)
        # Overrides may ask for something else, now that the object has changed.
        if intent.action is None or (intent.action != "delete" and intent.body == written):
            return _conclude(entry, intent, live, composition, ctx)
        try:
            live, written = _write(entry, intent, live, ctx), intent.body
        except UnknownField as refusal:
            if not (live and entry.state.reconciled):
                raise
            # It was written while such a field was dropped. It runs, so its readiness still counts.
            note = f"{refusal}. It is left as it is until the manifest is corrected"
            ctx.event(composition, "UnknownField", note, warning=True)
            return _conclude(entry, intent, live, composition, ctx)
    return SyncResult(entry.state, failed=True)


def _read(entry: Entry, ctx: Context) -> View | None:
    key = Key(entry.identity.namespace, entry.identity.name)
    return look_up_any(ctx, *target_type(entry.item), key)


def _write(entry: Entry, intent: Intent, live: View | None, ctx: Context) -> View | None:
    after: View | None
    if live and intent.action == "delete":
        ctx.delete(live)
        after = _read(entry, ctx)
    elif live and intent.action == "patch":
        after = ctx.patch(live, intent.body["patch"]["ops"])
    else:
        wanted = ctx.kind(*target_type(entry.item)).from_json(intent.body)
        if wanted.kind.namespaced and not wanted.namespace:
            raise ApiError(f"{_describe(entry)} needs metadata.namespace", 400)
        if intent.action == "create":
            after = ctx.create(wanted, owned=False)
        else:
            replace = intent.action == "replace"
            after = ctx.impose(wanted, live, manager=keys.FIELD_MANAGER, replace=replace)
    if not (live and after and after.resource_version == live.resource_version):
        ctx.count(metrics.ACTIONS, action=str(intent.action).replace("replace", "apply"))
    return after


def _conclude(
    entry: Entry, intent: Intent, live: View | None, composition: Composition, ctx: Context
) -> SyncResult:
    settings, now = ctx.settings(EnoSettings), datetime.now(UTC)
    if entry.is_tombstone:
        ready = whole_seconds(now) if intent.gone else None
    else:
        ready = ready_since(entry.item, live.to_json() if live else None, composition, now)
    ready = entry.state.ready or ready
    state = ResourceState(reconciled=True, ready=ready, deleted=intent.gone or None)

    waiting = ready is None or (intent.removes and not intent.gone)
    interval = None if entry.is_tombstone else intent.policy.interval(settings)
    waits = [interval, settings.readiness_poll_interval if waiting else None]
    return SyncResult(state, min(filter(None, waits), default=None))


def _describe(entry: Entry) -> str:
    _, kind, namespace, name = entry.identity
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"


def _explain(entry: Entry, error: ApiError | Invalid) -> str | None:
    if isinstance(error, ApiError) and error.status not in _REPORTED:
        return None
    if isinstance(error, UnknownField):  # It quotes no value.
        return str(error)[:MAX_ERROR_LENGTH]
    if entry.identity[:2] == ("", "Secret") and isinstance(error, ApiError):
        # Whoever refused it may have quoted it.
        is_about_access = error.status in (401, 404) or "is forbidden: User" in str(error)
        if not is_about_access:
            return f"{_describe(entry)} was refused with {error.summary}"
    return str(error).rpartition(_TYPE_ERROR)[2].lstrip(": ")[:MAX_ERROR_LENGTH]
