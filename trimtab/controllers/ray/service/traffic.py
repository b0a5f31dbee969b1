"""The next step in moving capacity and traffic from one cluster to another. All pure.

An upgrade and its rollback are the same moves, with the two clusters swapped. The one that gains
gets more capacity, then the traffic for it, and only then does the other give up as much. So after
any step, each has the capacity for its share.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from trimtab.controllers.ray.models.service import UpgradeOptions

ALL = 100


class Side(NamedTuple):
    name: str
    capacity: int
    weight: int
    moved_at: datetime | None = None
    is_ready: bool = True
    """Its applications run at that capacity, and it has a pod that takes requests."""
    can_scale: bool = True
    shrinks: bool = True
    """Otherwise nothing waits for it to give up capacity."""


class Scale(NamedTuple):
    cluster: str
    capacity: int


class Shift(NamedTuple):
    weight: int
    """Of the cluster that gains."""


class Wait(NamedTuple):
    why: str


class Done(NamedTuple):
    pass


Step = Scale | Shift | Wait | Done


def next_step(
    gaining: Side, losing: Side, options: UpgradeOptions, now: datetime, hold: str = ""
) -> Step:
    """`hold` is a reason to change nothing for now."""
    surplus = losing.capacity - losing.weight if losing.shrinks else 0
    if gaining.weight == ALL and surplus <= 0:
        return Done()
    if hold:
        return Wait(hold)
    if not options.step_size_percent and gaining.weight < ALL:
        return Wait("stepSizePercent is 0, so no traffic moves")
    must_grow = gaining.weight >= gaining.capacity and surplus <= 0
    if must_grow and gaining.can_scale:
        return Scale(gaining.name, min(gaining.capacity + options.max_surge_percent, ALL))
    if must_grow or not gaining.is_ready:
        return Wait(f"Waiting for Serve to be ready on {gaining.name}")
    if gaining.weight < gaining.capacity:
        since = gaining.moved_at
        if since and (now - since).total_seconds() < options.interval_seconds:
            return Wait("")
        return Shift(min(gaining.weight + options.step_size_percent, gaining.capacity))
    if losing.can_scale:
        return Scale(losing.name, losing.capacity - min(options.max_surge_percent or ALL, surplus))
    return Wait(f"Waiting for Serve to answer on {losing.name}") if losing.weight else Done()


def split(
    active: str | None, pending: str | None, routed: Mapping[str, int], recorded: int | None
) -> dict[str, int]:
    """The weights as they stand. If the route's make no sense, the pending one's is `recorded`."""
    if not (active and pending):
        return {name: ALL for name in (active, pending) if name}
    is_whole = routed.get(active, 0) + routed.get(pending, 0) == ALL
    share = min(max(routed.get(pending, 0) if is_whole else recorded or 0, 0), ALL)
    return {active: ALL - share, pending: share}
