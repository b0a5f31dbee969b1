"""Signs of progress, which liveness is judged by, and of outages, which end readiness."""

import time

_checks: set["LivenessCheck"] = set()
outages: dict[str, str] = {}
"""By the name of something that the role needs: why it cannot be used just now."""


class LivenessCheck:
    """A loop calls `beat` whenever it has done its work, or a restart would not help it."""

    def __init__(self, what: str, period: float = 0) -> None:
        """`period` is how long the loop may be silent when all is well."""
        self.what = what
        self._period = period
        self.beat()
        _checks.add(self)

    def beat(self) -> None:
        self.due_at = time.monotonic() + self._period

    def end(self) -> None:
        _checks.discard(self)


def stalled(seconds: float) -> list[str]:
    now = time.monotonic()
    return sorted(liveness.what for liveness in _checks.copy() if now > liveness.due_at + seconds)
