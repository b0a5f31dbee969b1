"""One pass over a synthesis's resources: sync those that are due, and save how they stand."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

from trimtab import Context
from trimtab.controllers.eno import metrics
from trimtab.controllers.eno.models import Composition, ResourceSlice, ResourceState, SliceStatus
from trimtab.controllers.eno.resources.entries import Entry, entries_of
from trimtab.controllers.eno.resources.intent import Policy
from trimtab.controllers.eno.resources.ordering import waves, winners
from trimtab.controllers.eno.resources.sync import sync_resource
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
    composition: Composition, slices: Sequence[ResourceSlice], ctx: Context, *, deleting: bool
) -> Progress:
    assert composition.current
    occasion = [composition.current.uuid, *Policy.of(composition.annotations)]
    contents = [(each, list(entries_of(each))) for each in slices]
    timers: dict[Entry, Timer] = {}
    for resource_slice, entries in contents:
        timers |= load_timers(resource_slice, entries, occasion, ctx)

    counting = winners(each for each in timers if not each.fault)
    due = _Syncer(composition, timers, ctx, deleting).walk(list(dict.fromkeys(counting.values())))

    states = {
        each: counting[each].state if each in counting else _unreadable(each, deleting)
        for each in timers
    }
    for resource_slice, entries in contents:
        _save_states(resource_slice, [states[each] for each in entries], ctx)
        save_timers(resource_slice, [timers[each] for each in entries], occasion, ctx)
    return Progress(list(states.values()), due - time.time())


class _Syncer:
    def __init__(
        self, composition: Composition, timers: dict[Entry, Timer], ctx: Context, deleting: bool
    ) -> None:
        self._composition = composition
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
            outcome = sync_resource(entry, self._composition, self._ctx, deleting=self._deleting)
            entry.state = outcome.state
            self._timers[entry] = next_timer(self._timers[entry], outcome, time.time())


def _unreadable(entry: Entry, deleting: bool) -> ResourceState:
    if deleting or entry.is_tombstone:
        return ResourceState(reconciled=True, deleted=True)
    return ResourceState(reconciliation_error=f"invalid manifest: {entry.fault}")


def _save_states(resource_slice: ResourceSlice, states: list[ResourceState], ctx: Context) -> None:
    for position in [n for n, each in enumerate(states) if each.reconciliation_error][MOST_ERRORS:]:
        states[position] = states[position].model_copy(update={"reconciliation_error": None})
    # Not `to_json`, which is slow for thousands of models.
    before, after = (
        each.model_dump(mode="json", by_alias=True, exclude_none=True)
        for each in (resource_slice.status, SliceStatus(resources=states))
    )
    if before != after:
        ctx.set_status(resource_slice, after)
        ctx.count(metrics.SLICE_UPDATES)
