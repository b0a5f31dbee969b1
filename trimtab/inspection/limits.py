"""What to tell people about a limit on outside calls. All pure."""

from trimtab.inspection.units import duration
from trimtab.store.limit_status import Awaited, LimitState

LONGEST_KEY = 24


def label(limit: LimitState) -> str:
    key = limit.key if len(limit.key) <= LONGEST_KEY else limit.key[: LONGEST_KEY - 3] + "..."
    return f"{limit.name}[{key}]" if key else limit.name


def constraint(limit: LimitState) -> str:
    """What keeps its waiters waiting."""
    if limit.held_for:
        return f"held off for {duration(limit.held_for)}"
    places = f"{limit.in_use} of {limit.concurrency} places in use"
    if limit.concurrency and (limit.in_use >= limit.concurrency or not limit.qps):
        return places
    return f"at {limit.qps:g} calls a second" if limit.qps else "about to go on"


def place_in_line(awaited: Awaited | None) -> str:
    if awaited is None:
        return "its turn under a limit is about to come"
    limit = awaited.limit
    place = f"number {awaited.ahead + 1} of {limit.waiting}"
    return f"it is {place} in line for the limit {label(limit)}: {constraint(limit)}"
