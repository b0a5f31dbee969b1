"""A worker's backend: one claimed key, with the cache and the fleet's state in Redis."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice

from trimtab.engine.approval.verifier import Approvals
from trimtab.engine.backend import Backend, Change
from trimtab.engine.listers import Lister
from trimtab.engine.pauses import PauseList
from trimtab.errors import DeadlineExceeded, NotFound, StoreUnavailable
from trimtab.kube.client import Api, Forward, Request
from trimtab.kube.codec import JSON, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.annotations import is_marked_paused
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Counter, Histogram
from trimtab.spec.streams import Stream
from trimtab.store import cache_entries, metrics, noop_writes, shared
from trimtab.store.cache import By, CacheLister
from trimtab.store.cache_writer import BATCH_BYTES, BATCH_ITEMS
from trimtab.store.client import Store
from trimtab.store.history import MAX_ERROR_LENGTH
from trimtab.store.ratelimit import rate_limit
from trimtab.store.status import MOST_FAILING
from trimtab.store.workqueue import UNKNOWN, Claim, Sealed, WorkQueue, Written

PRELOAD_FRESH_SECONDS = 0.5
"""After this, a slow pass reads the cache as it is now, and not as it was at the claim."""


class RedisBackend(Backend):
    def __init__(self, spec: ControllerSpec, api: Api, store: Store, claim: Claim, deadline: float):
        super().__init__(spec, replace(api, user_agent=spec.user_agent, deadline=deadline))
        self._store = store
        self._queue = WorkQueue(store)
        self._claim = claim
        self._deadline = deadline
        self._lister = _ClaimLister(spec, self.api, store, claim, self.flush)
        self._writing = threading.Lock()

    def check_claim(self) -> None:
        self._queue.check_claim(self._claim)

    def throttle(self) -> None:
        rate_limit(self._store, self.spec).wait(self._deadline)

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
            return self._pauses.holds(body)
        paused = self._claim.paused == body["metadata"]["uid"]
        return paused or (is_marked_paused(body) and self._pauses.holds(body))

    def record(self, change: Change) -> None:
        after = cache_entries.cacheable(change.kind, change.after)
        streams = self.spec.streams_for(change.kind)
        concerned = [item for stream in streams if (item := _as_item(stream, change, after))]
        if not concerned:
            return
        described = {
            "kind": cache_entries.kind_key(change.kind),
            "items": concerned,
            "ours": change.ours,
        }
        body = b"" if change.gone else cache_entries.sealed(self._store.seal, change.kind, after)
        with self._writing:
            self._lister.preload_stale_at = 0
            written = self._claim.written
            written.append(Written(described, body))
            full = len(written) >= BATCH_ITEMS or sum(len(w.body) for w in written) >= BATCH_BYTES
        if full:
            self.flush()

    def flush(self) -> None:
        """Write this pass's changes through now, ahead of its finish."""
        with self._writing:
            if not self._claim.written:
                return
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

    @cached_property
    def _pauses(self) -> PauseList:
        return PauseList.read(self.api, self.spec.home)


class _ClaimLister(CacheLister):
    """Adds what came with the claim, and keeps a key's reads from missing its own writes."""

    def __init__(
        self, spec: ControllerSpec, api: Api, store: Store, claim: Claim, flush: Callable[[], None]
    ) -> None:
        super().__init__(spec, api, store)
        self._claim = claim
        self._flush = flush
        self.awaits_earlier_pass = claim.unconfirmed_write == UNKNOWN
        self.preload_stale_at = time.monotonic() + PRELOAD_FRESH_SECONDS

    def _is_current(self) -> bool:
        self._flush()
        if self.awaits_earlier_pass:
            self._claim.unconfirmed_write = self._versions_to_await()
            self.awaits_earlier_pass = False
        return not self._claim.unconfirmed_write

    def _fetch(self, stream: Stream, by: By, query: str) -> Sealed:
        sealed = self._preloaded(stream, by, query)
        return super()._fetch(stream, by, query) if sealed is None else sealed

    def _versions_to_await(self) -> str:
        """Once every stream has passed the present, it holds whatever those writes did."""
        versions = {}
        for stream in self.spec.streams:
            with suppress(NotFound):
                versions[stream.id] = self.api.latest_version(stream.kind, stream.namespace)
        return encode(versions).decode()

    def _preloaded(self, stream: Stream, by: By, query: str) -> Sealed | None:
        if time.monotonic() > self.preload_stale_at:
            return None
        reads = self._claim.preloaded
        if by == "name":
            for (stream_id, _), sealed in reads.items():
                if stream_id == stream.id and query in sealed:
                    return {query: sealed[query]}
        return reads.get((stream.id, query))


def _as_item(stream: Stream, change: Change, after: JSON) -> JSON | None:
    """What a write means to one stream, if anything."""
    if not change.gone and stream.matches(after):
        return cache_entries.present(stream, after) | {"stream": stream.id}
    if change.before and stream.matches(change.before):
        gone = "deleted" if change.gone else "left"
        return cache_entries.identity_of(after) | {"stream": stream.id, "gone": gone}
    return None
