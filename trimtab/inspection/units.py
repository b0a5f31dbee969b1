"""Quantities, as briefly as a table wants them."""

_STEPS = ((2 * 86400, 86400, "d"), (2 * 3600, 3600, "h"), (120, 60, "m"), (10, 1, "s"))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    for least, unit, suffix in _STEPS:
        if seconds >= least:
            return f"{seconds // unit:.0f}{suffix}"
    return f"{seconds:.1f}s" if seconds >= 1 else f"{seconds * 1000:.0f}ms"


def megabytes(count: int) -> str:
    return f"{count / 1e6:.0f} MB"
