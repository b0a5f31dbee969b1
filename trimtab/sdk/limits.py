"""One call to another system, made under a `Limit`."""

import asyncio
import math
import threading
import time
from collections.abc import Generator
from contextlib import closing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Self

from trimtab.aio.portal import blocking, blocking_long
from trimtab.engine.backend import Backend
from trimtab.engine.limits import Answer, Place
from trimtab.errors import DeadlineExceeded, Limited
from trimtab.spec.limits import Limit

PATIENCE_SECONDS = 1.0
"""A longer wait ends the pass, which is run again in its turn."""
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.002, 0.1
FRESH_SECONDS = 0.5
"""A grant that is older, as after a pause of the process, would let calls bunch up."""
USUAL_HOLD_OFF_SECONDS, LONGEST_HOLD_OFF_SECONDS = 1.0, 3600.0


class Waiters:
    """The calls of one pass under one key of a limit. They ask in turn, or each would poll."""

    def __init__(self, backend: Backend, limit: Limit, key: str) -> None:
        self.backend, self.limit, self.key = backend, limit, key
        self.threads, self.tasks = threading.Lock(), asyncio.Lock()


class LimitedCall:
    """What `ctx.limit` returns. Use it once, in `with` or `async with`."""

    def __init__(self, waiters: Waiters) -> None:
        self._waiters = waiters
        self._backend = waiters.backend
        self._place: Place | None = None
        self._is_used = False

    def hold_off(self, retry_after: float | str | None) -> None:
        """Let no call start under this limit and key for a while, in the whole fleet.

        It takes seconds, up to an hour, or a `Retry-After` header as it came. A header that is
        absent or unreadable counts as one second. The pass goes on.
        """
        seconds = hold_off_seconds(retry_after, datetime.now(UTC))
        blocking(self._new_place().hold_off)(seconds)

    def __enter__(self) -> Self:
        self._wait_in_thread()
        return self._begin()

    def __exit__(self, *_: object) -> None:
        if self._place:
            self._place.release()

    async def __aenter__(self) -> Self:
        async with self._waiters.tasks:
            with closing(self._waits()) as waits:
                for seconds in waits:
                    await asyncio.sleep(seconds)
        return self._begin()

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    @blocking_long
    def _wait_in_thread(self) -> None:
        with self._waiters.threads:
            for seconds in self._waits():
                time.sleep(seconds)

    def _begin(self) -> Self:
        """Only from here is the place renewed, so one whose pass was stopped sooner expires."""
        assert self._place
        self._place.hold()
        self._backend.has_called = True
        return self

    def _waits(self) -> Generator[float, None, None]:
        """Yields seconds to sleep, and ends with a place."""
        if self._is_used:
            raise TypeError("call ctx.limit(...) again for each `with`")
        self._is_used, name = True, self._waiters.limit.name
        patient_until = time.monotonic() + min(PATIENCE_SECONDS, self._seconds_left() / 2)
        poll = FIRST_POLL_SECONDS
        while True:
            place = self._new_place()
            answer, asked_at = self._ask(place, patient_until)
            if answer == "parked":
                self._backend.limited = Limited(f"it waits for its turn under the limit {name}")
                raise self._backend.limited
            if answer != "granted":
                if answer >= self._seconds_left():
                    raise DeadlineExceeded(f"the deadline would pass under the limit {name}")
                yield min(answer or poll, LONGEST_POLL_SECONDS)
                poll = min(1.5 * poll, LONGEST_POLL_SECONDS)
            elif time.monotonic() - asked_at < FRESH_SECONDS:
                self._place = place
                return
            else:
                place.release()

    @blocking
    def _ask(self, place: Place, patient_until: float) -> tuple[Answer, float]:
        self._backend.check()
        now = time.monotonic()
        try:
            return place.ask(patient_until - now, self._backend.has_called), now
        except BaseException:
            place.release()  # The reply may be all that was lost.
            raise

    def _seconds_left(self) -> float:
        api = self._backend.api
        return (api.deadline or math.inf) - api.clock()

    def _new_place(self) -> Place:
        return self._backend.place_under(self._waiters.limit, self._waiters.key)


def hold_off_seconds(retry_after: float | str | None, now: datetime) -> float:
    seconds = USUAL_HOLD_OFF_SECONDS
    try:
        seconds = float(USUAL_HOLD_OFF_SECONDS if retry_after is None else retry_after)
    except (ValueError, OverflowError):
        with suppress(ValueError, OverflowError):
            at = parsedate_to_datetime(str(retry_after))
            seconds = (at.replace(tzinfo=at.tzinfo or UTC) - now).total_seconds()
    if math.isnan(seconds):
        return USUAL_HOLD_OFF_SECONDS
    return min(max(seconds, 0), LONGEST_HOLD_OFF_SECONDS)
