"""Runs an author's source of keys from outside Kubernetes, for as long as this watcher leads."""

import asyncio
import inspect
import threading
import time
from contextlib import aclosing, closing, suppress

from trimtab.aio import scheduler
from trimtab.aio.jobs import Job
from trimtab.engine.reconcile import traceback_of
from trimtab.errors import StoreUnavailable
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.kube.names import is_dns_label
from trimtab.kube.redaction import redacting
from trimtab.logs import Outage, log
from trimtab.sdk.reader import Reader
from trimtab.spec.declarations import SWEEP_NAMESPACE, OutsideSource
from trimtab.spec.permissions import remedy
from trimtab.store.cache import lister_outside_pass
from trimtab.store.cache_writer import CacheWriter
from trimtab.store.workqueue import WorkQueue

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 60
STOP_POLL_SECONDS = 0.2
MAX_NAME_LENGTH = 253


class SourceRunner:
    def __init__(
        self, writer: CacheWriter, source: OutsideSource, api: Api, ended: threading.Event
    ) -> None:
        self._spec = writer.spec
        self._source = source
        self._ended = ended
        self._queue = WorkQueue(writer.store)
        lister = lister_outside_pass(writer.spec, api, writer.store, float("inf"))
        self._reader = Reader(lister, "")
        self._names = {"controller": writer.spec.name, "source": source.__name__}

    def run(self) -> None:
        pause = FIRST_PAUSE_SECONDS
        while not self._ended.is_set():
            began = time.monotonic()
            self._attempt()
            if time.monotonic() - began > LONGEST_PAUSE_SECONDS:
                pause = FIRST_PAUSE_SECONDS
            self._ended.wait(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    def _attempt(self) -> None:
        with redacting():
            try:
                if inspect.isasyncgenfunction(self._source):
                    job = Job(self._follow_until_ended, self._spec.name, None)
                    scheduler.start(job, may_share=False)
                    job.result()
                else:
                    self._follow()
            except (Exception, SystemExit) as error:
                told = traceback_of(error) + remedy(error)
                log.error("a source raised", exception=told, **self._names)
            else:
                log.info("a source ended", **self._names)

    def _follow(self) -> None:
        with closing(self._source(self._reader, self._ended)) as keys:
            for key in keys:
                if not self._deliver(key):
                    return

    async def _follow_until_ended(self) -> None:
        following = asyncio.create_task(self._follow_async())
        while not (following.done() or self._ended.is_set()):
            await asyncio.wait([following], timeout=STOP_POLL_SECONDS)
        if following.done():
            following.result()
            return
        following.cancel()
        with suppress(asyncio.CancelledError):
            await following

    async def _follow_async(self) -> None:
        async with aclosing(self._source(self._reader, self._ended)) as keys:
            async for key in keys:
                if not await asyncio.to_thread(self._deliver, key):
                    return

    def _deliver(self, key: object) -> bool:
        """Whether the source may go on, which tells it that the key is safely queued."""
        if not (isinstance(key, Key) and self._is_ours(key)):
            log.warning("a source yielded no Key that this controller can have", **self._names)
            return not self._ended.is_set()
        outage = Outage(**self._names)
        while not self._ended.is_set():
            try:
                self._queue.requeue(self._spec.name, key, f"source {self._source.__name__}")
            except StoreUnavailable as error:
                self._ended.wait(outage.failed(error))
            else:
                outage.over()
                return True
        return False

    def _is_ours(self, key: Key) -> bool:
        """Its parts may be anybody's text."""
        controller = self._spec.controller
        if not all(isinstance(part, str) for part in key):
            return False
        if key.namespace == SWEEP_NAMESPACE:
            return key.name in controller.sweeps
        kind = controller.primary.kind
        return (
            (is_dns_label(key.namespace) if kind.namespaced else not key.namespace)
            and bool(self._spec.streams_for(kind, key.namespace))
            and key.name not in ("", ".", "..")
            and len(key.name) <= MAX_NAME_LENGTH
            and key.name.isprintable()
            and "/" not in key.name
        )
