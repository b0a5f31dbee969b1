"""Wait on a condition, never for a time."""

import time
from collections.abc import Callable
from typing import TypeVar

from trimtab.errors import KnownError

T = TypeVar("T")

NOT_YET = (AssertionError, LookupError, KnownError)


def eventually(probe: Callable[[], T | None], timeout: float = 60) -> T:
    """Return the first truthy result. A failed assertion or a missing field means "not yet"."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        cause: Exception | None = None
        try:
            if result := probe():
                return result
        except NOT_YET as error:
            cause = error
        if time.monotonic() > deadline:
            raise AssertionError(f"still not true after {timeout:g} s") from cause
        time.sleep(pause)
        pause = min(pause * 1.5, 0.15)
