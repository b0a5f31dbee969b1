"""Reflects one stream into Redis: a list if there is no usable checkpoint, then watches."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

import structlog

from trimtab.errors import ApiError, Interrupted, KnownError, LeaderLockLost, NotFound
from trimtab.kube.client import Api
from trimtab.kube.kinds import is_newer
from trimtab.kube.paging import Page
from trimtab.kube.watch import WatchEvent
from trimtab.logs import Outage, log
from trimtab.roles.health import LivenessCheck
from trimtab.spec.permissions import remedy
from trimtab.spec.streams import Stream
from trimtab.store.cache_writer import CacheWriter, Observed, Position
from trimtab.store.status import NO_SUCH_KIND
from watchers.shared_watches import SharedWatches, Subscription

GONE = 410
ABSENT_POLL_SECONDS = 1.0
RECONNECT_PAUSE_SECONDS = 0.05


class Reflector:
    """Keeps no objects, and no position: after any break it asks Redis where to go on."""

    def __init__(
        self, writer: CacheWriter, stream: Stream, api: Api, watches: SharedWatches
    ) -> None:
        self._watches = watches
        self._writer = writer
        self.stream = stream
        self._api = api
        self._stopped = threading.Event()
        self._watch: Subscription | None = None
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
                    pause = self._outage.failed(f"{error}{remedy(error)}")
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
            if self._writer.spec.settings.needs_crd(self.stream.kind.resource):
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
            del page  # Or two pages would be in memory at once.

    def _follow(self, checkpoint: str) -> None:
        self._watch = self._watches.subscribe(self.stream, checkpoint, self._api)
        with closing(self._watch):
            for events in self._watch:
                if self._stopped.is_set():
                    return
                if events:
                    self._deliver(events)
                    self._liveness.beat()
                else:
                    self._outage.over()
                    self._answered()

    def _deliver(self, events: Sequence[WatchEvent]) -> None:
        observed = [
            Observed(event.body, removed=event.type == "DELETED")
            for event in events
            if event.type != "BOOKMARK"
        ]
        self._writer.deliver(self.stream, observed, events[-1].body["metadata"]["resourceVersion"])
