"""One pass over a synthesis's resources: sync those that are due, and save how they stand."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from trimtab import Context
from trimtab.controllers.eno import metrics
from trimtab.controllers.eno.models import Composition, ResourceSlice, ResourceState, SliceStatus
from trimtab.controllers.eno.portable.manifests import Identity
from trimtab.controllers.eno.resources.entries import Entry, entries_of, states_of
from trimtab.controllers.eno.resources.intent import Policy
from trimtab.controllers.eno.resources.ordering import waves, winners
from trimtab.controllers.eno.resources.scope import filtered, is_selected
from trimtab.controllers.eno.resources.sync import Earlier, sync_resource
from trimtab.controllers.eno.resources.timers import Timer, load_timers, next_timer, save_timers
from trimtab.controllers.eno.settings import EnoSettings

SHARE_OF_TIMEOUT = 0.2
"""No sync starts after this, so that progress is saved well before the pass's deadline."""
LANES = 8
MOST_ERRORS = 100
"""In one slice. It may hold thousands of entries, and has no room for an error from each."""


class Progress(NamedTuple):
    states: Sequence[ResourceState] | None
    """`None` if they cannot be known."""
    wait: float = math.inf
    """Seconds until a resource is next due."""


def advance(
    composition: Composition,
    slices: Sequence[ResourceSlice],
    previous_slices: Callable[[], Sequence[ResourceSlice]],
    ctx: Context,
    *,
    deleting: bool,
) -> Progress:
    assert composition.current
    if not is_selected(composition, ctx.settings(EnoSettings)):
        return Progress([state for each in slices for state in states_of(each)])
    occasion = [composition.current.uuid, *Policy.of(composition.annotations)]
    contents = [(each, list(entries_of(each))) for each in slices]
    timers: dict[Entry, Timer] = {}
    for resource_slice, entries in contents:
        loaded = load_timers(resource_slice, entries, occasion, ctx)
        timers |= {e: loaded[e] for e in filtered(entries, resource_slice, composition, ctx)}

    counting = winners(each for each in timers if not each.fault)
    applied = cache(lambda: _applied_in(previous_slices()))
    syncer = _Syncer(composition, timers, lambda e: applied().get(e.identity), ctx, deleting)
    due = syncer.walk(list(dict.fromkeys(counting.values())))

    for each in timers:
        each.state = counting[each].state if each in counting else _unreadable(each, deleting)
    for resource_slice, entries in contents:
        _save_states(resource_slice, entries, timers.keys(), ctx)
        # An entry that is not ours is due as soon as it becomes so.
        save_timers(resource_slice, [timers.get(e, Timer()) for e in entries], occasion, ctx)
    return Progress([e.state for _, entries in contents for e in entries], due - time.time())


def _applied_in(slices: Iterable[ResourceSlice]) -> dict[Identity, Entry]:
    entries = (entry for each in slices for entry in entries_of(each))
    written = (e for e in entries if not (e.fault or e.is_tombstone or e.is_patch))
    return {e.identity: e for e in winners(written).values() if not e.state.deleted}


class _Syncer:
    def __init__(
        self,
        composition: Composition,
        timers: dict[Entry, Timer],
        earlier: Earlier,
        ctx: Context,
        deleting: bool,
    ) -> None:
        self._sync = partial(
            sync_resource, composition=composition, ctx=ctx, deleting=deleting, earlier=earlier
        )
        self._timers = timers
        self._ctx = ctx
        self._deleting = deleting
        self._stop_at = time.monotonic() + ctx.settings(EnoSettings).timeout * SHARE_OF_TIMEOUT

    def walk(self, entries: Sequence[Entry]) -> float:
        """Returns when the next of the unblocked entries is due."""
        soonest = math.inf
        for wave in waves(entries, deleting=self._deleting):
            now = time.time()
            # The longest overdue first, so that short intervals cannot use up every pass.
            due = sorted(
                (e for e in wave if self._timers[e].due <= now), key=self._timers.__getitem__
            )
            self._ctx.parallel(self._sync_all, filter(None, (due[n::LANES] for n in range(LANES))))
            soonest = min([soonest, *(self._timers[each].due for each in wave)])
        return soonest

    def _sync_all(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if time.monotonic() > self._stop_at:
                return
            outcome = self._sync(entry)
            entry.state = outcome.state
            self._timers[entry] = next_timer(self._timers[entry], outcome, time.time())


def _unreadable(entry: Entry, deleting: bool) -> ResourceState:
    if deleting or entry.is_tombstone:
        return ResourceState(reconciled=True, deleted=True)
    return ResourceState(reconciliation_error=f"invalid manifest: {entry.fault}")


def _save_states(
    resource_slice: ResourceSlice, entries: Sequence[Entry], ours: Collection[Entry], ctx: Context
) -> None:
    """The states of other entries are written back as they were read."""
    if not any(each in ours for each in entries):
        return
    states = [each.state for each in entries]
    failing = [n for n, e in enumerate(entries) if e in ours and e.state.reconciliation_error]
    for position in failing[MOST_ERRORS:]:
        states[position] = states[position].model_copy(update={"reconciliation_error": None})
    # Not `to_json`, which is slow for thousands of models.
    before, after = (
        each.model_dump(mode="json", by_alias=True, exclude_none=True)
        for each in (resource_slice.status, SliceStatus(resources=states))
    )
    if before != after:
        ctx.set_status(resource_slice, after)
        ctx.count(metrics.SLICE_UPDATES)
