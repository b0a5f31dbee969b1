"""The engine's backend for a claimed key: the cache where it can be trusted, the API elsewhere."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from trimtab.engine.backend import Backend, Change, distinct
from trimtab.engine.declarations import Counter
from trimtab.engine.enabled import Enabled
from trimtab.engine.streams import Stream
from trimtab.errors import NotFound, StoreUnavailable
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.selectors import Selector
from trimtab.logs import log
from trimtab.store import items
from trimtab.store.gate import Gate
from trimtab.store.queue import UNKNOWN, Claim
from trimtab.store.script import Store


class _CannotAnswer(Exception):
    """The cache cannot be trusted with this read."""


class CachedBackend(Backend):
    def __init__(self, enabled: Enabled, api: Api, store: Store, claim: Claim, deadline: float):
        gate = Gate(store, enabled, claim, deadline)
        super().__init__(
            enabled, replace(api, user_agent=enabled.user_agent, gate=gate, deadline=deadline)
        )
        self._store = store
        self._claim = claim
        self._inherited_doubt = claim.doubt == UNKNOWN
        self._terms = {"controller": enabled.name, "fingerprint": enabled.fingerprint}

    def primary(self, key: Key) -> JSON | None:
        kind, selector = self.enabled.controller.primary.kind, self.enabled.primary_selector
        streams = self.enabled.streams_for(kind, key.namespace)
        with suppress(_CannotAnswer):
            found = self._read([s for s in streams if s.selector == selector], name=str(key))
            return found[0] if found else None
        return super().primary(key)

    def get(self, kind: Kind, key: Key) -> JSON | None:
        streams = self.enabled.streams_for(kind, key.namespace)
        with suppress(_CannotAnswer):
            if found := self._read(streams, name=str(key)):
                return found[0]
            # A miss in a narrowed stream is no proof of absence.
            if any(not stream.selector for stream in streams):
                return None
        return super().get(kind, key)

    def select(self, kind: Kind, namespace: str, selector: Selector) -> list[JSON]:
        streams = self.enabled.streams_for(kind, namespace)
        if covering := [stream for stream in streams if selector.implies(stream.selector)]:
            prefix = f"{namespace}/" if namespace else ""
            with suppress(_CannotAnswer):
                found = self._read(covering, prefix=prefix, **{"from": "members"})
                return _in(namespace, found, selector.matches)
        return super().select(kind, namespace, selector)

    def find(self, kind: Kind, namespace: str, index: str, value: str) -> list[JSON]:
        streams = self.enabled.streams_for(kind, namespace)
        if streams:
            prefix = f"{items.index_entry(index, value)}\0" + (f"{namespace}/" if namespace else "")
            with suppress(_CannotAnswer):
                found = self._read(streams, prefix=prefix, **{"from": "index"})
                # Index entries are not sealed, so only the body can vouch for them.
                return _in(
                    namespace, found, lambda b: (index, value) in streams[0].index_entries(b)
                )
        return super().find(kind, namespace, index, value)

    def record(self, change: Change) -> None:
        after = items.cacheable(change.kind, change.after)
        streams = self.enabled.streams_for(change.kind)
        written = [item for stream in streams if (item := _written(stream, change, after))]
        if not written:
            return
        request: JSON = {"kind": items.shelf(change.kind), "items": written, **self._terms}
        request["by"] = str(self._claim.key) if change.ours else None
        body = b"" if change.gone else items.sealed(self._store.seal, change.kind, after)
        try:
            if "unsynced" in self._store.exchange("write_through", request, [body]).result:
                self.doubt()
        except StoreUnavailable:
            self.doubt()

    def doubt(self) -> None:
        self._claim.doubt, self._inherited_doubt = UNKNOWN, False

    def count(self, counter: Counter, labels: Mapping[str, str]) -> None:
        series = encode([counter.name, [labels[name] for name in counter.labels]]).decode()
        self._store.call("count", series=series)

    def _versions_to_await(self) -> str:
        """Once every stream has passed the present, it holds whatever those writes did."""
        versions = {}
        for stream in self.enabled.streams:
            with suppress(NotFound):
                versions[stream.id] = self.api.latest_version(stream.kind, stream.namespace)
        return encode(versions).decode()

    def _read(self, streams: Sequence[Stream], **query: str) -> list[JSON]:
        if self._inherited_doubt:
            self._claim.doubt, self._inherited_doubt = self._versions_to_await(), False
        if self._claim.doubt or any(stream.kind.is_secret for stream in streams):
            raise _CannotAnswer
        return distinct(body for stream in streams for body in self._read_stream(stream, query))

    def _read_stream(self, stream: Stream, query: Mapping[str, str]) -> list[JSON]:
        request = {"stream": stream.id, "kind": items.shelf(stream.kind), **self._terms, **query}
        found = []
        while True:
            result, bodies = self._store.exchange("read", request)
            if "unsynced" in result:
                raise _CannotAnswer
            for name, data in zip(result["names"], bodies, strict=True):
                body = items.opened(self._store.seal, stream.kind, name, data)
                if body is None or name != query.get("name", name):
                    log.warning("a cached object failed to open; reading live", cached=name)
                    raise _CannotAnswer
                # The body is shared, and another stream may have seen it leave this one.
                if stream.matches(body):
                    found.append(body)
            if "after" not in result:
                return found
            request["after"] = result["after"]


def _in(namespace: str, bodies: Sequence[JSON], wanted: Callable[[JSON], bool]) -> list[JSON]:
    return [body for body in bodies if namespace in ("", Key.of(body).namespace) and wanted(body)]


def _written(stream: Stream, change: Change, after: JSON) -> JSON | None:
    """What a write means to one stream, if anything."""
    if not change.gone and stream.matches(after):
        return items.present(stream, after) | {"stream": stream.id}
    if change.before and stream.matches(change.before):
        gone = "deleted" if change.gone else "left"
        return items.identity_of(after) | {"stream": stream.id, "gone": gone}
    return None
