"""Quantities, as briefly as a table wants them."""

from datetime import UTC, datetime

_STEPS = ((2 * 86400, 86400, "d"), (2 * 3600, 3600, "h"), (120, 60, "m"), (10, 1, "s"))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for least, unit, suffix in _STEPS:
        if seconds >= least:
            return f"{seconds // unit:.0f}{suffix}"
    return f"{seconds:.1f}s" if seconds >= 1 else f"{seconds * 1000:.0f}ms"


def age(since: datetime) -> str:
    return duration(max((datetime.now(UTC) - since).total_seconds(), 0))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def megabytes(count: int) -> str:
    return f"{count / 1e6:.0f} MB"
