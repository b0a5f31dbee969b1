"""A worker's backend: one claimed key, with the cache and the fleet's state in Redis."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from trimtab.engine.approval.verifier import Approvals
from trimtab.engine.backend import Backend, Change
from trimtab.engine.limits import Place
from trimtab.engine.listers import Lister
from trimtab.engine.remote import RemoteBackend
from trimtab.errors import DeadlineExceeded, StoreUnavailable
from trimtab.kube.client import Api, Forward, Request
from trimtab.kube.codec import JSON, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.annotations import is_marked_paused
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Counter, Histogram
from trimtab.spec.limits import Limit
from trimtab.spec.remote import RemoteCluster
from trimtab.spec.streams import Stream
from trimtab.store import cache_entries, metrics, noop_writes, shared
from trimtab.store.cache_writer import BATCH_BYTES
from trimtab.store.claim_lister import ClaimLister
from trimtab.store.claim_reads import ClaimReads, OwnWrite
from trimtab.store.claims import UNKNOWN, Claim, Written
from trimtab.store.client import Store
from trimtab.store.history import MAX_ERROR_LENGTH
from trimtab.store.limits import FleetPlace
from trimtab.store.ratelimit import rate_limit
from trimtab.store.status import MOST_FAILING
from trimtab.store.workqueue import WorkQueue

MOST_WRITTEN = 16
"""A pass that has written this many objects sends them to the cache ahead of its finish."""
MOST_COMPARED = 64
"""Of a pass's changes, in the search for a hot loop."""


class RedisBackend(Backend):
    can_suspend = True

    def __init__(self, spec: ControllerSpec, api: Api, store: Store, claim: Claim, deadline: float):
        super().__init__(spec, replace(api, user_agent=spec.user_agent, deadline=deadline))
        self.attempts = claim.attempts
        self._store = store
        self._queue = WorkQueue(store)
        self._claim = claim
        self._deadline = deadline
        self._lister = ClaimLister(spec, self.api, store, claim, self._read_afresh)
        self._writing = threading.Lock()

    def remote(self, cluster: RemoteCluster) -> Backend:
        def throttle() -> None:
            rate_limit(self._store, self.spec, cluster).wait(self._deadline)

        return RemoteBackend(self, cluster, throttle)

    def check_claim(self) -> None:
        self._queue.check_claim(self._claim)

    def throttle(self) -> None:
        rate_limit(self._store, self.spec).wait(self._deadline)

    def place_under(self, limit: Limit, key: str) -> Place:
        return FleetPlace(self._store, self._claim, limit, key)

    def digest(self, facts: object) -> str:
        return self._store.seal.digest(encode(facts, canonical=True))

    def send(self, request: Request, forward: Forward) -> JSON:
        return forward()

    @property
    def lister(self) -> Lister:
        return self._lister

    @property
    def approvals(self) -> Approvals:
        return Approvals(self.spec, self.api)

    def is_paused(self, body: JSON) -> bool:
        """The claim tells for its own key, unless the annotation says that Redis may be behind."""
        if Key.of(body) != self._claim.key:
            return self.pauses.holds(body)
        paused = self._claim.paused == body["metadata"]["uid"]
        return paused or (is_marked_paused(body) and self.pauses.holds(body))

    def record(self, change: Change) -> None:
        with self._writing:
            if change.ours and len(self._claim.changes[-1]) < MOST_COMPARED:
                self._claim.changes[-1].append(change)
            if change.context:
                return
            written = self._claim.written
            by_place: dict[str, Written] = {}
            for stream in self.spec.streams_for(change.kind, Key.of(change.after).namespace):
                self._record_in(stream, change, by_place)
            written += by_place.values()
            full = len(written) >= MOST_WRITTEN or sum(len(w.body) for w in written) >= BATCH_BYTES
        if full:
            self.flush()

    def _record_in(self, stream: Stream, change: Change, by_place: dict[str, Written]) -> None:
        after = stream.shown(change.after)
        item = cache_entries.identity_of(after) | {"stream": stream.id}
        if not change.gone and stream.holds(after):
            entries = stream.index_entries(after)
            own = OwnWrite(item["version"], cache_entries.encoded(after), entries)
            item["entries"] = cache_entries.bounded_entries(entries)
        elif change.before and stream.holds(stream.shown(change.before)):
            own = OwnWrite(item["version"], None)
            item["gone"] = "deleted" if change.gone else "left"
        else:
            return
        self._claim.reads.wrote(stream, item["name"], own)
        place = cache_entries.kind_key(stream)
        described, body = by_place.get(place) or ({"kind": place, "ours": change.ours}, b"")
        described.setdefault("items", []).append(item)
        body = body or cache_entries.sealed(
            self._store.seal, stream, item["name"], own.plain or b""
        )
        by_place[place] = Written(described, body)

    def flush(self) -> None:
        """Write this pass's changes through now, ahead of its finish."""
        with self._writing:
            self._write_through()

    def _read_afresh(self) -> None:
        with self._writing:
            if not self._claim.reads.is_fresh:
                self._write_through()
                self._claim.reads = ClaimReads()

    def _write_through(self) -> None:
        if self._claim.written:
            try:
                self._queue.write_through(self.spec, self._claim, self._claim.written)
            except StoreUnavailable:
                self.note_unconfirmed_write()
            self._claim.written = []

    def note_unconfirmed_write(self) -> None:
        self._claim.unconfirmed_write, self._lister.awaits_earlier_pass = UNKNOWN, False

    def count(self, counter: Counter, labels: Mapping[str, str]) -> None:
        metrics.count(self._store, counter, labels)

    def observe(self, histogram: Histogram, value: float, labels: Mapping[str, str]) -> None:
        metrics.observe(self._store, histogram, value, labels)

    def shared(self, name: str) -> object:
        return shared.shared(self._store, self.spec.root, name)

    def is_noop(self, kind: Kind, body: JSON, facts: object) -> bool:
        return noop_writes.holds(self._store, self.spec.name, kind, body, facts)

    def note_noop(self, kind: Kind, body: JSON, facts: object) -> None:
        self.flush()  # The answer is kept with the cached object, which may be new.
        with suppress(StoreUnavailable):
            noop_writes.note(self._store, self.spec.name, kind, body, facts)

    def note_stuck(self, reasons: Mapping[Key, str]) -> None:
        named = {
            str(key): why[:MAX_ERROR_LENGTH] for key, why in islice(reasons.items(), MOST_FAILING)
        }
        sealed = self._store.seal.close(f"stuck:{self.spec.name}", encode(named))
        request = {"controller": self.spec.name, "count": len(reasons)}
        self._store.exchange("note_stuck", request, [sealed])

    def _allows(self, action: str) -> bool:
        if time.monotonic() >= self._deadline:
            raise DeadlineExceeded("the deadline passed before a call outside Kubernetes")
        return True

    def _keep_shared(self, name: str, value: object, seconds: float) -> None:
        shared.share(self._store, self.spec.root, name, value, seconds)
