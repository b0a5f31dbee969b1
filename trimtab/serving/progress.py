"""Signs of progress, which liveness is judged by, and of outages, which end readiness."""

import time

_pulses: set["Pulse"] = set()
outages: dict[str, str] = {}
"""By the name of something that the role needs: why it cannot be used just now."""


class Pulse:
    """A loop beats its pulse whenever it has done its work, or a restart would not help it."""

    def __init__(self, what: str, period: float = 0) -> None:
        """`period` is how long the loop may be silent when all is well."""
        self.what = what
        self._period = period
        self.beat()
        _pulses.add(self)

    def beat(self) -> None:
        self.due_at = time.monotonic() + self._period

    def end(self) -> None:
        _pulses.discard(self)


def stalled(seconds: float) -> list[str]:
    now = time.monotonic()
    return sorted(pulse.what for pulse in _pulses.copy() if now > pulse.due_at + seconds)
