"""The engine's backend for a claimed key: the cache where it can be trusted, the API elsewhere."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Literal

from trimtab.engine.backend import Backend, Change, distinct
from trimtab.engine.declarations import Counter, Histogram
from trimtab.engine.enabled import Enabled
from trimtab.engine.pauses import is_marked
from trimtab.engine.streams import Stream
from trimtab.errors import DeadlineExceeded, NotFound, StoreUnavailable
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.selectors import Selector
from trimtab.logs import log
from trimtab.store import declared, items, settled
from trimtab.store.feed import BATCH_BYTES, BATCH_ITEMS
from trimtab.store.history import MAX_ERROR_LENGTH
from trimtab.store.queue import UNKNOWN, Claim, Queue, Sealed, Written
from trimtab.store.rate import rate_limit
from trimtab.store.script import Store
from trimtab.store.survey import MOST_FAILING

PRELOAD_FRESH_SECONDS = 0.5
"""After this, a slow pass reads the cache as it is now, and not as it was at the claim."""

By = Literal["name", "members", "index"]


class _CannotAnswer(Exception):
    """The cache cannot be trusted with this read."""


class CachedBackend(Backend):
    def __init__(self, enabled: Enabled, api: Api, store: Store, claim: Claim, deadline: float):
        self._store = store
        self._queue = Queue(store)
        self._claim = claim
        self._deadline = deadline
        self._inherited_doubt = claim.doubt == UNKNOWN
        self._preload_stale_at = time.monotonic() + PRELOAD_FRESH_SECONDS
        self._writing = threading.Lock()
        gated = replace(api, user_agent=enabled.user_agent, gate=self._gate, deadline=deadline)
        super().__init__(enabled, gated)

    @classmethod
    def for_reading(cls, enabled: Enabled, api: Api, store: Store, seconds: float) -> Backend:
        """Outside any reconcile. Hand it to a `Reader` only: it holds no lease."""
        unclaimed = Claim(enabled.name, Key("", ""), "", valid_until=float("inf"))
        return cls(enabled, api, store, unclaimed, time.monotonic() + seconds)

    def _gate(self) -> None:
        rate_limit(self._store, self.enabled).wait(self._deadline)
        self._queue.check_lease(self._claim)

    def primary(self, key: Key) -> JSON | None:
        kind, selector = self.enabled.controller.primary.kind, self.enabled.primary_selector
        streams = self.enabled.streams_for(kind, key.namespace)
        with suppress(_CannotAnswer):
            found = self._read([s for s in streams if s.selector == selector], "name", str(key))
            return found[0] if found else None
        return super().primary(key)

    def is_paused(self, body: JSON) -> bool:
        """The claim tells for its own key, unless the annotation says that Redis may be behind."""
        if Key.of(body) != self._claim.key:
            return super().is_paused(body)
        paused = self._claim.paused == body["metadata"]["uid"]
        return paused or (is_marked(body) and super().is_paused(body))

    def get(self, kind: Kind, key: Key) -> JSON | None:
        with suppress(_CannotAnswer):
            for stream in self.enabled.streams_for(kind, key.namespace):
                if found := self._read([stream], "name", str(key)):
                    return found[0]
                # A miss in a narrowed stream is no proof of absence.
                if not stream.selector:
                    return None
        return super().get(kind, key)

    def select(self, kind: Kind, namespace: str, selector: Selector) -> list[JSON]:
        streams = self.enabled.streams_for(kind, namespace)
        if covering := [stream for stream in streams if selector.implies(stream.selector)]:
            with suppress(_CannotAnswer):
                found = self._read(covering, "members", _prefix(namespace))
                return _in(namespace, found, selector.matches)
        return super().select(kind, namespace, selector)

    def find(self, kind: Kind, namespace: str, index: str, value: str) -> list[JSON]:
        if streams := self.enabled.streams_for(kind, namespace):
            with suppress(_CannotAnswer):
                entry = items.index_entry(index, value)
                found = self._read(streams, "index", f"{entry}\0{_prefix(namespace)}")
                # Index entries are not sealed, so only the body can vouch for them.
                entries_of = streams[0].index_entries
                return _in(namespace, found, lambda body: (index, value) in entries_of(body))
        return super().find(kind, namespace, index, value)

    def record(self, change: Change) -> None:
        after = items.cacheable(change.kind, change.after)
        streams = self.enabled.streams_for(change.kind)
        concerned = [item for stream in streams if (item := _as_item(stream, change, after))]
        if not concerned:
            return
        described = {"kind": items.shelf(change.kind), "items": concerned, "ours": change.ours}
        body = b"" if change.gone else items.sealed(self._store.seal, change.kind, after)
        with self._writing:
            self._preload_stale_at = 0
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
                self._queue.write_through(self.enabled, self._claim, self._claim.written)
            except StoreUnavailable:
                self.doubt()
            self._claim.written = []

    def doubt(self) -> None:
        self._claim.doubt, self._inherited_doubt = UNKNOWN, False

    def may(self, action: str) -> bool:
        self._queue.check_lease(self._claim)
        if time.monotonic() >= self._deadline:
            raise DeadlineExceeded("the deadline passed before a call outside Kubernetes")
        return True

    def count(self, counter: Counter, labels: Mapping[str, str]) -> None:
        declared.count(self._store, counter, labels)

    def observe(self, histogram: Histogram, value: float, labels: Mapping[str, str]) -> None:
        declared.observe(self._store, histogram, value, labels)

    def share(self, name: str, value: object, seconds: float) -> None:
        self._queue.check_lease(self._claim)
        declared.share(self._store, self.enabled.family, name, value, seconds)

    def shared(self, name: str) -> object:
        return declared.shared(self._store, self.enabled.family, name)

    def is_settled(self, kind: Kind, body: JSON, facts: object) -> bool:
        return settled.holds(self._store, self.enabled.name, kind, body, facts)

    def note_settled(self, kind: Kind, body: JSON, facts: object) -> None:
        self.flush()  # The answer is kept with the cached object, which may be new.
        with suppress(StoreUnavailable):
            settled.note(self._store, self.enabled.name, kind, body, facts)

    def note_stuck(self, reasons: Mapping[Key, str]) -> None:
        named = {
            str(key): why[:MAX_ERROR_LENGTH] for key, why in islice(reasons.items(), MOST_FAILING)
        }
        sealed = self._store.seal.close(f"stuck:{self.enabled.name}", encode(named))
        request = {"controller": self.enabled.name, "count": len(reasons)}
        self._store.exchange("note_stuck", request, [sealed])

    def _versions_to_await(self) -> str:
        """Once every stream has passed the present, it holds whatever those writes did."""
        versions = {}
        for stream in self.enabled.streams:
            with suppress(NotFound):
                versions[stream.id] = self.api.latest_version(stream.kind, stream.namespace)
        return encode(versions).decode()

    def _read(self, streams: Sequence[Stream], by: By, query: str) -> list[JSON]:
        self.flush()
        if self._inherited_doubt:
            self._claim.doubt, self._inherited_doubt = self._versions_to_await(), False
        if self._claim.doubt or any(stream.kind.is_secret for stream in streams):
            raise _CannotAnswer
        found = []
        for stream in streams:
            sealed = self._preloaded(stream, by, query)
            for name, data in (
                self._fetch(stream, by, query) if sealed is None else sealed
            ).items():
                body = items.opened(self._store.seal, stream.kind, name, data)
                if body is None or (by == "name" and name != query):
                    log.warning("a cached object failed to open; reading live", cached=name)
                    raise _CannotAnswer
                # The body is shared, and another stream may have seen it leave this one.
                if stream.matches(body):
                    found.append(body)
        return distinct(found)

    def _preloaded(self, stream: Stream, by: By, query: str) -> Sealed | None:
        if time.monotonic() > self._preload_stale_at:
            return None
        reads = self._claim.preloaded
        if by == "name":
            for (stream_id, _), sealed in reads.items():
                if stream_id == stream.id and query in sealed:
                    return {query: sealed[query]}
        return reads.get((stream.id, query))

    def _fetch(self, stream: Stream, by: By, query: str) -> Sealed:
        request = {"controller": self.enabled.name, "fingerprint": self.enabled.fingerprint}
        request |= {"stream": stream.id, "kind": items.shelf(stream.kind), "by": by, "query": query}
        sealed: Sealed = {}
        while True:
            result, bodies = self._store.exchange("read", request)
            if "unsynced" in result:
                raise _CannotAnswer
            sealed |= zip(result["names"], bodies, strict=True)
            if "after" not in result:
                return sealed
            request["after"] = result["after"]


def _prefix(namespace: str) -> str:
    return f"{namespace}/" if namespace else ""


def _in(namespace: str, bodies: Sequence[JSON], wanted: Callable[[JSON], bool]) -> list[JSON]:
    return [body for body in bodies if namespace in ("", Key.of(body).namespace) and wanted(body)]


def _as_item(stream: Stream, change: Change, after: JSON) -> JSON | None:
    """What a write means to one stream, if anything."""
    if not change.gone and stream.matches(after):
        return items.present(stream, after) | {"stream": stream.id}
    if change.before and stream.matches(change.before):
        gone = "deleted" if change.gone else "left"
        return items.identity_of(after) | {"stream": stream.id, "gone": gone}
    return None
