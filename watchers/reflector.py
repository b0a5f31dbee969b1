"""Reflects one stream into Redis: a list if there is no usable checkpoint, then watches."""

import math
import random
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress

import structlog

from trimtab.errors import ApiError, Interrupted, KnownError, LeaderLockLost, NotFound
from trimtab.kube.client import Api, Page, Watch, WatchEvent
from trimtab.kube.kinds import is_newer
from trimtab.logs import Outage, log
from trimtab.roles.health import LivenessCheck
from trimtab.spec.streams import Stream
from trimtab.store.cache_writer import BATCH_BYTES, BATCH_ITEMS, CacheWriter, Observed, Position
from trimtab.store.status import NO_SUCH_KIND

GONE = 410
ABSENT_POLL_SECONDS = 1.0
RECONNECT_PAUSE_SECONDS = 0.05

# A busy stream is stored this often, since round trips cost more than events.
PACE_SECONDS = 0.05
BUSY_EVENTS = 5


class Reflector:
    """Keeps no objects, and no position: after any break it asks Redis where to go on."""

    def __init__(self, writer: CacheWriter, stream: Stream, api: Api) -> None:
        self._writer = writer
        self.stream = stream
        self._api = api
        self._stopped = threading.Event()
        self._watch: Watch | None = None
        self._resynced = 0
        self._expired = False
        self._outage = Outage()
        self._liveness = LivenessCheck(f"the watch of {stream}", writer.store.config.watch_timeout)

    def run(self) -> None:
        structlog.contextvars.bind_contextvars(
            controller=self._writer.spec.name, stream=str(self.stream)
        )
        pause = 0.0
        while not self._stopped.wait(pause):
            try:
                pause = self._step()
            except LeaderLockLost:
                return
            except KnownError as error:
                if isinstance(error, ApiError) and error.status == GONE:
                    self._expired, pause = True, RECONNECT_PAUSE_SECONDS
                else:
                    pause = self._outage.failed(error)
                    self._report(error)
            except Exception as error:
                log.exception("the stream failed")
                pause = self._outage.failed(type(error).__name__)

    def note_resyncs(self, asked: int) -> None:
        if asked > self._resynced:
            self._end_watch()

    def stop(self) -> None:
        self._liveness.end()
        self._stopped.set()
        self._end_watch()

    def _report(self, error: KnownError) -> None:
        # A new process would meet the same refusal, or the same Redis. It might get a connection.
        if not isinstance(error, ApiError) or error.status:
            self._liveness.beat()
        if isinstance(error, ApiError):
            with suppress(Interrupted):
                self._writer.report(self.stream, error.summary)

    def _answered(self) -> None:
        self._liveness.beat()
        self._writer.report(self.stream, None)

    def _end_watch(self) -> None:
        if watch := self._watch:
            watch.close()

    def _step(self) -> float:
        """Do the one thing that the stream needs next, and return how long to pause after it."""
        position = self._writer.position(self.stream)
        self._resynced = position.resynced
        checkpoint = position.checkpoint
        try:
            latest = self._api.latest_version(self.stream.kind, self.stream.namespace)
        except NotFound:
            self._outage.failed("the cluster does not serve this kind; is its CRD installed?")
            self._answered()
            asked = position.resyncs > position.resynced
            if checkpoint != NO_SUCH_KIND or position.unfinished or asked:
                self._writer.relist(self.stream, [], position)
            return ABSENT_POLL_SECONDS

        if checkpoint and is_newer(checkpoint, latest):
            log.warning("the cluster is behind our checkpoint, so etcd was restored; starting over")
            self._writer.start_over()
        elif checkpoint and not self._needs_list(position):
            self._follow(checkpoint)
            return RECONNECT_PAUSE_SECONDS
        else:
            self._writer.relist(self.stream, self._pages(), position)
            self._expired = False
            self._outage.over()
            log.info("listed")
        return 0

    def _needs_list(self, position: Position) -> bool:
        unusable = self._expired or position.unfinished or position.checkpoint == NO_SUCH_KIND
        return unusable or position.resyncs > position.resynced

    def _pages(self) -> Iterator[Page]:
        stream = self.stream
        for page in self._api.pages(
            stream.kind, stream.namespace, str(stream.selector), metadata_only=stream.metadata_only
        ):
            self._answered()
            yield page

    def _follow(self, checkpoint: str) -> None:
        stream = self.stream
        seconds = math.ceil(self._writer.store.config.watch_timeout * random.uniform(0.75, 1))
        self._watch = self._api.watch(
            stream.kind,
            checkpoint,
            seconds,
            stream.namespace,
            str(stream.selector),
            metadata_only=stream.metadata_only,
        )
        self._outage.over()
        with closing(self._watch), closing(_in_batches(self._watch)) as batches:
            self._answered()
            for events in batches:
                if self._stopped.is_set():
                    return
                self._deliver(events)
                self._liveness.beat()

    def _deliver(self, events: Sequence[WatchEvent]) -> None:
        observed = [
            Observed(event.body, removed=event.type == "DELETED")
            for event in events
            if event.type != "BOOKMARK"
        ]
        self._writer.deliver(self.stream, observed, events[-1].body["metadata"]["resourceVersion"])


def _in_batches(events: Iterable[WatchEvent]) -> Generator[list[WatchEvent], None, None]:
    """Gathers events into batches, without delaying one that comes alone.

    It reads at most one batch ahead. An error is raised after the events that came before it.
    """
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
