"""A pass has a deadline in a test too, but not while someone is debugging it."""

import bdb
import gc
import sys
import time


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._began = time.monotonic()
        self.at = self._began + seconds
        self._is_lifted = False

    def clock(self) -> float:
        """The monotonic one, which turns back if a debugger may be why the time is up."""
        now = time.monotonic()
        if now >= self.at and not self._is_lifted:
            self._is_lifted = _has_debugger()
        return self._began if self._is_lifted else now

    @property
    def has_passed(self) -> bool:
        return self.clock() >= self.at


def _has_debugger() -> bool:
    """After `continue`, pdb leaves no trace function, and so only its object gives it away."""
    return "pydevd" in sys.modules or any(issubclass(type(e), bdb.Bdb) for e in gc.get_objects())
