"""Replicas elect a leader for each controller. Only the leader follows its streams."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from trimtab.errors import Interrupted, KnownError, LeaderLockLost, StoreUnavailable
from trimtab.kube.client import Api
from trimtab.logs import Outage, log
from trimtab.roles.health import LivenessCheck
from trimtab.spec.controller import ControllerSpec
from trimtab.store.cache_writer import CacheWriter, NotLeading
from trimtab.store.client import Store
from trimtab.store.permits import redis_id
from trimtab.store.ratelimit import rate_limit
from watchers.dynamic_watches import DynamicWatches
from watchers.operator_lease.elector import Elector
from watchers.pauses import pauses_of
from watchers.reflector import Reflector
from watchers.shared_watches import SharedWatches
from watchers.sources import SourceRunner

RENEWALS_PER_LEASE = 5
POLLS_PER_LEASE = 10
SOONEST_POLL_SECONDS = 0.01
LAST_ROUND_SECONDS = 1


class Term:
    """What runs under one leader lock. Redis fences it, so stopping need not be prompt."""

    def __init__(
        self, writer: CacheWriter, api: Api, redis_ids: Sequence[str], watches: SharedWatches
    ) -> None:
        spec = writer.spec
        self._ended = threading.Event()
        api = replace(api, user_agent=spec.user_agent)
        self._election: tuple[Elector, threading.Thread] | None = None
        if spec.name == spec.root:
            # Outside the rate limit, or a busy fleet could lose its Lease.
            elector = Elector(writer, api, redis_ids)
            elect = partial(elector.run, self._ended)
            thread = threading.Thread(target=elect, name="elector", daemon=True)
            thread.start()
            self._election = elector, thread
        api = replace(api, gate=rate_limit(writer.store, spec).wait)
        self.writer = writer
        self._reflectors = [Reflector(writer, stream, api, watches) for stream in spec.streams]
        self._api = api
        self._named = DynamicWatches(writer, api, watches, self._ended)
        threading.Thread(target=self._run, name="term", daemon=True).start()

    def _run(self) -> None:
        # No key is claimed before the streams are synced, so a pause holds through a new epoch.
        if self._mirror_pause():
            for reflector in self._reflectors:
                threading.Thread(target=reflector.run, name="reflector", daemon=True).start()
            if self.writer.spec.controller.dynamic_watches:
                threading.Thread(
                    target=self._named.run, name="dynamic watches", daemon=True
                ).start()
            for source in self.writer.spec.controller.outside_sources.values():
                runner = SourceRunner(self.writer, source, self._api, self._ended)
                threading.Thread(target=runner.run, name="source", daemon=True).start()
        while not self._ended.wait(self.writer.store.config.lease) and self._mirror_pause():
            pass

    def _mirror_pause(self) -> bool:
        """Tries until it succeeds, or the term is over."""
        outage = Outage(controller=self.writer.spec.name)
        while not self._ended.is_set():
            try:
                self.writer.mirror_pause(partial(pauses_of, self.writer.spec, self._api))
            except LeaderLockLost:
                break
            except KnownError as error:
                self._ended.wait(outage.failed(error))
            else:
                outage.over()
                return True
        return False

    def renew(self) -> None:
        resyncs = self.writer.renew()
        for reflector in (*self._reflectors, *self._named.reflectors.values()):
            reflector.note_resyncs(resyncs)

    def end(self) -> None:
        self._ended.set()
        for reflector in self._reflectors:
            reflector.stop()

    def give_back_leases(self) -> None:
        """After `end`. A round that is still under way could grant them again."""
        if self._election:
            elector, thread = self._election
            thread.join(LAST_ROUND_SECONDS)
            if not thread.is_alive():
                elector.give_back()


class LeaderElector:
    def __init__(
        self, store: Store, api: Api, controllers: Sequence[ControllerSpec], holder: str
    ) -> None:
        self._store = store
        self._api = api
        self._controllers = controllers
        self._holder = holder
        self._terms: dict[str, Term] = {}
        self._watches = SharedWatches(store.config.watch_timeout)
        self._redis_ids: list[str] = []

    def run(self, stop: threading.Event, *, is_last: bool = False) -> None:
        """A watcher that `is_last` ends with its fleet, and leaves the Leases free for another."""
        outage, liveness = Outage(), LivenessCheck("the election", self._store.config.lease)
        while not stop.is_set():
            liveness.beat()
            pause = self._store.config.lease / POLLS_PER_LEASE
            try:
                pause = self._round()
                outage.over()
            except StoreUnavailable as error:
                outage.failed(error)
            stop.wait(pause)
        self._resign(is_last=is_last)

    def _round(self) -> float:
        """Returns how long to wait for the next."""
        if len(self._terms) < len(self._controllers):
            self._note_redis()
        return min(map(self._lead_or_stand_by, self._controllers))

    def _lead_or_stand_by(self, spec: ControllerSpec) -> float:
        lease = self._store.config.lease
        if term := self._terms.get(spec.name):
            try:
                term.renew()
            except LeaderLockLost:
                log.warning("no longer leading", controller=spec.name)
                self._terms.pop(spec.name).end()
                return 0
            return lease / RENEWALS_PER_LEASE
        writer = CacheWriter.take(self._store, spec, self._holder)
        if isinstance(writer, NotLeading):
            return min(max(writer.retry_in, SOONEST_POLL_SECONDS), lease / POLLS_PER_LEASE)
        log.info("leading", controller=spec.name)
        # Asked again: only what is read under the lock is sure to be of the lock's Redis.
        self._terms[spec.name] = Term(writer, self._api, self._note_redis(), self._watches)
        return lease / RENEWALS_PER_LEASE

    def _note_redis(self) -> list[str]:
        """The present server's id, after those of the servers that it has replaced.

        Standbys keep track too: after a restart of Redis, whoever leads need not wait for the
        Leases to run out. A server that comes back has not replaced its successors.
        """
        if (present := redis_id(self._store)) not in self._redis_ids:
            self._redis_ids.append(present)
        return self._redis_ids[: self._redis_ids.index(present) + 1]

    def _resign(self, *, is_last: bool) -> None:
        """Spares a standby the wait for the leader lock to run out."""
        for term in self._terms.values():
            term.end()
        for term in self._terms.values():
            if is_last:
                with suppress(KnownError):
                    term.give_back_leases()
            with suppress(Interrupted):
                term.writer.resign()
