"""Replicas elect a leader for each controller. Only the leader follows its streams."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from trimtab.engine.enabled import Enabled
from trimtab.errors import Interrupted, LeaseLost, StoreUnavailable, TrimtabError
from trimtab.kube.client import Api
from trimtab.logs import Outage, log
from trimtab.serving.progress import Pulse
from trimtab.store.feed import Lead
from trimtab.store.permits import redis_id
from trimtab.store.rate import rate_limit
from trimtab.store.script import Store
from watchers.elector import Elector
from watchers.follower import Follower
from watchers.named_kinds import NamedKindFollowers
from watchers.outside import Supervisor
from watchers.pauses import pauses_of

POLLS_PER_LEASE = 10


class Term:
    """The followers that run under one lease. Redis fences them, so stopping need not be prompt."""

    def __init__(self, lead: Lead, api: Api, redis_ids: Sequence[str]) -> None:
        enabled = lead.enabled
        self._ended = threading.Event()
        api = replace(api, user_agent=enabled.user_agent)
        if enabled.name == enabled.family:
            # Outside the rate limit, or a busy fleet could lose its Lease.
            elect = partial(Elector(lead, api, redis_ids).run, self._ended)
            threading.Thread(target=elect, name="elector", daemon=True).start()
        api = replace(api, gate=rate_limit(lead.store, enabled).wait)
        self.lead = lead
        self._followers = [Follower(lead, stream, api) for stream in enabled.streams]
        self._api = api
        self._named = NamedKindFollowers(lead, api, self._ended)
        threading.Thread(target=self._run, name="term", daemon=True).start()

    def _run(self) -> None:
        # No key is claimed before the streams are synced, so a pause holds through a new epoch.
        if self._mirror_pause():
            for follower in self._followers:
                threading.Thread(target=follower.run, name="follower", daemon=True).start()
            if self.lead.enabled.controller.named_kinds:
                threading.Thread(target=self._named.run, name="named kinds", daemon=True).start()
            for source in self.lead.enabled.controller.outside_sources.values():
                supervisor = Supervisor(self.lead, source, self._api, self._ended)
                threading.Thread(target=supervisor.run, name="source", daemon=True).start()
        while not self._ended.wait(self.lead.store.config.lease) and self._mirror_pause():
            pass

    def _mirror_pause(self) -> bool:
        """Tries until it succeeds, or the term is over."""
        outage = Outage(controller=self.lead.enabled.name)
        while not self._ended.is_set():
            try:
                self.lead.mirror_pause(partial(pauses_of, self.lead.enabled, self._api))
            except LeaseLost:
                break
            except TrimtabError as error:
                self._ended.wait(outage.failed(error))
            else:
                outage.over()
                return True
        return False

    def renew(self) -> None:
        resyncs = self.lead.renew()
        for follower in (*self._followers, *self._named.followers.values()):
            follower.note_resyncs(resyncs)

    def end(self) -> None:
        self._ended.set()
        for follower in self._followers:
            follower.stop()


class Candidate:
    def __init__(self, store: Store, api: Api, controllers: Sequence[Enabled], holder: str) -> None:
        self._store = store
        self._api = api
        self._controllers = controllers
        self._holder = holder
        self._terms: dict[str, Term] = {}
        self._redis_ids: list[str] = []

    def run(self, stop: threading.Event) -> None:
        outage, pulse = Outage(), Pulse("the election", self._store.config.lease)
        while not stop.is_set():
            pulse.beat()
            try:
                self._note_redis()
                for enabled in self._controllers:
                    self._lead_or_stand_by(enabled)
                outage.over()
            except StoreUnavailable as error:
                outage.failed(error)
            stop.wait(self._store.config.lease / POLLS_PER_LEASE)
        self._resign()

    def _lead_or_stand_by(self, enabled: Enabled) -> None:
        if term := self._terms.get(enabled.name):
            try:
                term.renew()
            except LeaseLost:
                log.warning("no longer leading", controller=enabled.name)
                self._terms.pop(enabled.name).end()
        elif lead := Lead.take(self._store, enabled, self._holder):
            log.info("leading", controller=enabled.name)
            # Asked again: only what is read during a lead is sure to be of the lead's Redis.
            self._terms[enabled.name] = Term(lead, self._api, self._note_redis())

    def _note_redis(self) -> list[str]:
        """The present server's id, after those of the servers that it has replaced.

        Standbys keep track too: after a restart of Redis, whoever leads need not wait for the
        Leases to run out. A server that comes back has not replaced its successors.
        """
        if (present := redis_id(self._store)) not in self._redis_ids:
            self._redis_ids.append(present)
        return self._redis_ids[: self._redis_ids.index(present) + 1]

    def _resign(self) -> None:
        """Spares a standby the wait for the lease to run out."""
        for term in self._terms.values():
            term.end()
            with suppress(Interrupted):
                term.lead.resign()
