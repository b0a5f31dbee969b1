"""When each resource of a slice is next looked at.

Timers are shared values, so they may be lost. Then every resource is looked at once, as after a
restart of Eno, and that sets them again.
"""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

from trimtab import Context
from trimtab.controllers.eno.models import ResourceSlice
from trimtab.controllers.eno.resources.entries import Entry
from trimtab.controllers.eno.resources.sync import SyncResult

FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS = 0.005, 1000
JITTER = 0.1
KEPT_SECONDS = 24 * 3600
"""Far longer than the time between resyncs, each of which renews them."""


class Timer(NamedTuple):
    due: float = 0
    """In seconds since 1970."""
    failures: int = 0


IDLE = Timer(math.inf)


def next_timer(last: Timer, result: SyncResult, now: float) -> Timer:
    if result.failed:
        backoff = FIRST_BACKOFF_SECONDS * 2 ** min(last.failures, 30)
        longest = result.again_in or LONGEST_BACKOFF_SECONDS
        return Timer(now + min(backoff, longest), last.failures + 1)
    if result.again_in is None:
        return IDLE
    return Timer(now + result.again_in * random.uniform(1, 1 + JITTER))


def load_timers(
    resource_slice: ResourceSlice, entries: Sequence[Entry], occasion: list[str], ctx: Context
) -> dict[Entry, Timer]:
    """Timers that were set for another `occasion` do not count."""
    kept = ctx.shared(f"timers/{resource_slice.uid}")
    if not kept or kept["occasion"] != occasion:
        return dict.fromkeys(entries, Timer())
    running = {position: Timer(due, failures) for position, due, failures in kept["running"]}
    return {
        entry: running.get(position, IDLE if entry.state.reconciled else Timer())
        for position, entry in enumerate(entries)
    }


def save_timers(
    resource_slice: ResourceSlice, timers: Sequence[Timer], occasion: list[str], ctx: Context
) -> None:
    running = [[n, round(t.due, 3), t.failures] for n, t in enumerate(timers) if t is not IDLE]
    value = {"occasion": occasion, "running": running}
    ctx.share(f"timers/{resource_slice.uid}", value, seconds=KEPT_SECONDS)
