"""Gathers watch events into batches, without delaying one that comes alone."""

import threading
import time
from collections import deque
from collections.abc import Generator, Iterable

from trimtab.kube.client import WatchEvent
from trimtab.store.cache_writer import BATCH_BYTES, BATCH_ITEMS

# A busy stream is stored this often, since round trips cost more than events.
PACE_SECONDS = 0.05
BUSY_EVENTS = 5


def in_batches(events: Iterable[WatchEvent]) -> Generator[list[WatchEvent], None, None]:
    """Reads at most one batch ahead. An error is raised after the events that came before it."""
    buffer = _Buffer()
    threading.Thread(target=buffer.fill, args=(events,), name="watch", daemon=True).start()
    try:
        taken_at: deque[float] = deque([0.0] * BUSY_EVENTS, BUSY_EVENTS)
        while batch := buffer.take():
            taken_at.append(time.monotonic())
            yield batch
            busy = taken_at[-1] - taken_at[0] < PACE_SECONDS or len(batch) >= BUSY_EVENTS
            if busy and len(batch) < BATCH_ITEMS:
                time.sleep(PACE_SECONDS)
    finally:
        buffer.end()


class _Buffer:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._events: list[WatchEvent] = []
        self._bytes = 0
        self._ended = False
        self._error: Exception | None = None

    def fill(self, events: Iterable[WatchEvent]) -> None:
        try:
            for event in events:
                with self._changed:
                    self._changed.wait_for(lambda: self._ended or self._has_room())
                    if self._ended:
                        return
                    self._events.append(event)
                    self._bytes += event.size
                    self._changed.notify()
        except Exception as error:
            self._error = error
        finally:
            self.end()

    def take(self) -> list[WatchEvent]:
        with self._changed:
            self._changed.wait_for(lambda: self._events or self._ended)
            batch, self._events, self._bytes = self._events, [], 0
            self._changed.notify()
        if not batch and self._error:
            raise self._error
        return batch

    def end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _has_room(self) -> bool:
        return len(self._events) < BATCH_ITEMS and self._bytes < BATCH_BYTES
