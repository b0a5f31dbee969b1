"""One watch for each kind, namespace and selector, however many controllers follow it.

Each controller has a checkpoint of its own. It joins a running watch that can still give it every
later event, and otherwise starts another, which the others can join when theirs next ends.
"""

import math
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from trimtab.kube.client import Api
from trimtab.kube.kinds import is_newer
from trimtab.kube.watch import Watch, WatchEvent
from trimtab.spec.streams import Stream


class Pace(NamedTuple):
    """A busy watch is read every so many seconds, since wake-ups cost more than events."""

    seconds: float
    busy_after: float
    """It is busy once it has been read `BUSY_READS` times within this many seconds."""


PRIMARY_PACE, OTHER_PACE = Pace(0.05, 0.05), Pace(0.1, 0.25)
"""People wait for a change to a primary object. Changes to others tend to come in bursts."""
BUSY_READS = 5
BUSY_EVENTS = 3
RECENT_BYTES = 128 << 10
"""The latest events are kept for those who join."""
MOST_BYTES_BEHIND = 4 << 20
"""A subscriber that lags further is dropped, so that it holds up no other."""
_FULL_READ_BYTES = 64 << 10


class Subscription:
    """Iterate in one thread; `close` may be called from another.

    The first batch is empty, and says that the API server has answered. An error is raised after
    the events that came before it.
    """

    def __init__(self, watch: "_SharedWatch", after: str) -> None:
        self.backlog: list[WatchEvent] = []
        self._watch = watch
        self._after = after

    def add(self, events: Sequence[WatchEvent]) -> None:
        self.backlog += (each for each in events if self._is_news(each))

    def _is_news(self, event: WatchEvent) -> bool:
        version = _version_of(event)
        return is_newer(version, self._after) or (event.type, version) == ("BOOKMARK", self._after)

    def __iter__(self) -> Iterator[list[WatchEvent]]:
        return self._watch.batches_for(self)

    def close(self) -> None:
        self._watch.leave(self)


class _SharedWatch:
    def __init__(self, start: str) -> None:
        self._changed = threading.Condition()
        self._subscribers: set[Subscription] = set()
        self._recent: deque[WatchEvent] = deque()
        self._complete_after = start
        """Every event after this version is in `_recent`, or yet to come."""
        self._watch: Watch | None = None
        self._error: Exception | None = None
        self.is_over = False

    def join(self, checkpoint: str) -> Subscription | None:
        with self._changed:
            if self.is_over or is_newer(self._complete_after, checkpoint):
                return None
            subscription = Subscription(self, checkpoint)
            subscription.add(self._recent)
            self._subscribers.add(subscription)
            self._changed.notify_all()
            return subscription

    def leave(self, subscription: Subscription) -> None:
        with self._changed:
            self._subscribers.discard(subscription)
            subscription.backlog = []
            self.is_over = self.is_over or not self._subscribers
            if self._watch and not self._subscribers:
                self._watch.close()
            self._changed.notify_all()

    def batches_for(self, subscription: Subscription) -> Iterator[list[WatchEvent]]:
        def has_ended() -> bool:
            return self.is_over or subscription not in self._subscribers

        with self._changed:
            self._changed.wait_for(lambda: self._watch or has_ended())
        if self._watch:
            yield []
        while True:
            with self._changed:
                self._changed.wait_for(lambda: subscription.backlog or has_ended())
                batch, subscription.backlog = subscription.backlog, []
                self._changed.notify_all()
            if not batch:
                break
            yield batch
        if self._error and subscription in self._subscribers:
            raise self._error

    def run(self, connect: Callable[[], Watch], pace: Pace) -> None:
        try:
            with closing(connect()) as watch:
                with self._changed:
                    self._watch = watch
                    if self.is_over:
                        watch.close()
                    self._changed.notify_all()
                for batch in _paced(watch.batches(), pace):
                    self._publish(batch)
        except Exception as error:
            self._error = error
        with self._changed:
            self.is_over = True
            self._recent.clear()
            self._changed.notify_all()

    def _publish(self, events: Sequence[WatchEvent]) -> None:
        with self._changed:
            subscribers = self._subscribers
            self._changed.wait_for(lambda: self.is_over or not all(s.backlog for s in subscribers))
            subscribers -= {s for s in subscribers if _size_of(s.backlog) > MOST_BYTES_BEHIND}
            for subscriber in subscribers:
                subscriber.add(events)
            self._recent += events
            excess = _size_of(self._recent) - RECENT_BYTES
            while excess > 0:
                dropped = self._recent.popleft()
                self._complete_after, excess = _version_of(dropped), excess - dropped.size
            self._changed.notify_all()


class SharedWatches:
    def __init__(self, watch_timeout: float) -> None:
        self._timeout = watch_timeout
        self._lock = threading.Lock()
        self._running: list[tuple[object, _SharedWatch]] = []

    def subscribe(self, stream: Stream, checkpoint: str, api: Api) -> Subscription:
        """To the events after the checkpoint, until the watch ends."""
        what = stream.kind, stream.namespace, str(stream.selector), stream.metadata_only
        with self._lock:
            self._running = [each for each in self._running if not each[1].is_over]
            for watched, watch in self._running:
                if watched == what and (subscription := watch.join(checkpoint)):
                    return subscription
            watch = _SharedWatch(checkpoint)
            subscription = watch.join(checkpoint)
            self._running.append((what, watch))
        connect = partial(self._connect, stream, checkpoint, api)
        pace = PRIMARY_PACE if stream.kind == stream.primary else OTHER_PACE
        threading.Thread(target=watch.run, args=(connect, pace), name="watch", daemon=True).start()
        assert subscription
        return subscription

    def _connect(self, stream: Stream, checkpoint: str, api: Api) -> Watch:
        seconds = math.ceil(self._timeout * random.uniform(0.75, 1))
        scope = stream.namespace, str(stream.selector)
        return api.watch(
            stream.kind, checkpoint, seconds, *scope, metadata_only=stream.metadata_only
        )


def _paced(batches: Iterator[list[WatchEvent]], pace: Pace) -> Iterator[list[WatchEvent]]:
    """Lets events gather on a busy watch, without delaying one that comes alone.

    A large read is followed by another at once, or the socket's buffer would limit the rate.
    """
    read_at: deque[float] = deque([0.0] * BUSY_READS, BUSY_READS)
    for batch in batches:
        read_at.append(time.monotonic())
        yield batch
        is_busy = read_at[-1] - read_at[0] < pace.busy_after or len(batch) >= BUSY_EVENTS
        if is_busy and _size_of(batch) < _FULL_READ_BYTES:
            time.sleep(max(read_at[-1] + pace.seconds - time.monotonic(), 0))


def _version_of(event: WatchEvent) -> str:
    return str(event.body["metadata"]["resourceVersion"])


def _size_of(events: Sequence[WatchEvent]) -> int:
    return sum(each.size for each in events)
