"""Reads objects from the cache where it can be trusted, and from the API server elsewhere."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal

from trimtab.engine.listers import Lister, distinct
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.selectors import Selector
from trimtab.logs import log
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.streams import Stream
from trimtab.store import cache_entries
from trimtab.store.client import Store
from trimtab.store.ratelimit import rate_limit
from trimtab.store.workqueue import Sealed

By = Literal["name", "members", "index"]


class _CannotAnswer(Exception):
    """The cache cannot be trusted with this read."""


class CacheLister(Lister):
    def __init__(self, spec: ControllerSpec, api: Api, store: Store) -> None:
        super().__init__(spec, api)
        self._store = store

    def primary(self, key: Key) -> JSON | None:
        kind, selector = self.spec.controller.primary.kind, self.spec.primary_selector
        streams = self.spec.streams_for(kind, key.namespace)
        with suppress(_CannotAnswer):
            found = self._read([s for s in streams if s.selector == selector], "name", str(key))
            return found[0] if found else None
        return self.live.primary(key)

    def get(self, kind: Kind, key: Key) -> JSON | None:
        with suppress(_CannotAnswer):
            for stream in self.spec.streams_for(kind, key.namespace):
                if found := self._read([stream], "name", str(key)):
                    return found[0]
                # A miss in a narrowed stream is no proof of absence.
                if not stream.selector:
                    return None
        return self.live.get(kind, key)

    def select(self, kind: Kind, namespace: str, selector: Selector) -> list[JSON]:
        streams = self.spec.streams_for(kind, namespace)
        if covering := [stream for stream in streams if selector.implies(stream.selector)]:
            with suppress(_CannotAnswer):
                found = self._read(covering, "members", _prefix(namespace))
                return _in(namespace, found, selector.matches)
        return self.live.select(kind, namespace, selector)

    def find(self, kind: Kind, namespace: str, index: str, value: str) -> list[JSON]:
        if streams := self.spec.streams_for(kind, namespace):
            with suppress(_CannotAnswer):
                entry = cache_entries.index_entry(index, value)
                found = self._read(streams, "index", f"{entry}\0{_prefix(namespace)}")
                # Index entries are not sealed, so only the body can vouch for them.
                entries_of = streams[0].index_entries
                return _in(namespace, found, lambda body: (index, value) in entries_of(body))
        return self.live.find(kind, namespace, index, value)

    def _is_current(self) -> bool:
        """Whether the cache holds all that the reader has written."""
        return True

    def _read(self, streams: Sequence[Stream], by: By, query: str) -> list[JSON]:
        if not self._is_current() or any(stream.kind.is_secret for stream in streams):
            raise _CannotAnswer
        found = []
        for stream in streams:
            for name, data in self._fetch(stream, by, query).items():
                body = cache_entries.opened(self._store.seal, stream.kind, name, data)
                if body is None or (by == "name" and name != query):
                    log.warning("a cached object failed to open; reading live", cached=name)
                    raise _CannotAnswer
                # The body is shared, and another stream may have seen it leave this one.
                if stream.matches(body):
                    found.append(body)
        return distinct(found)

    def _fetch(self, stream: Stream, by: By, query: str) -> Sealed:
        request = {"controller": self.spec.name, "fingerprint": self.spec.fingerprint}
        request |= {
            "stream": stream.id,
            "kind": cache_entries.kind_key(stream.kind),
            "by": by,
            "query": query,
        }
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


def lister_outside_pass(spec: ControllerSpec, api: Api, store: Store, seconds: float) -> Lister:
    """For gauges and sources. Its live reads keep to the rate limit, and end after `seconds`."""
    deadline = time.monotonic() + seconds
    throttle = partial(rate_limit(store, spec).wait, deadline)
    api = replace(api, user_agent=spec.user_agent, gate=throttle, deadline=deadline)
    return CacheLister(spec, api, store)
