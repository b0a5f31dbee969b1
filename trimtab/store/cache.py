"""Reads objects from the cache where it can be trusted, and from the API server elsewhere."""

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from trimtab.engine.listers import Lister, LiveLister
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, decode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.selectors import Selector
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Total
from trimtab.spec.streams import Stream
from trimtab.store import cache_entries
from trimtab.store.client import Store
from trimtab.store.queries import CannotAnswer, Found, Query
from trimtab.store.ratelimit import rate_limit
from trimtab.store.remote_reads import remote_reads


class CacheLister(Lister):
    def __init__(self, spec: ControllerSpec, api: Api, store: Store) -> None:
        super().__init__(spec, api)
        self._store = store

    def primary(self, key: Key) -> JSON | None:
        kind, selector = self.spec.controller.primary.kind, self.spec.primary_selector
        streams = [s for s in self.spec.streams_for(kind, key.namespace) if s.selector == selector]
        with suppress(CannotAnswer):
            found = self._read(Query(each, str(key), is_by_name=True) for each in streams)
            return found[0] if found else None
        return self._fallback.primary(key)

    def get(self, kind: Kind, key: Key) -> JSON | None:
        with suppress(CannotAnswer):
            for stream in self.spec.streams_for(kind, key.namespace):
                if found := self._read([Query(stream, str(key), is_by_name=True)]):
                    return found[0]
                # A miss in a selective stream is no proof of absence.
                if not stream.is_selective:
                    return None
        return self._fallback.get(kind, key)

    def select(self, kind: Kind, namespace: str, selector: Selector) -> list[JSON]:
        if covering := [s for s in self.spec.streams_for(kind, namespace) if s.covers(selector)]:
            with suppress(CannotAnswer):
                found = self._read(Query(each, _prefix(namespace)) for each in covering)
                return list(filter(selector.matches, found)) if selector else found
        return self._fallback.select(kind, namespace, selector)

    def find(self, kind: Kind, namespace: str, index: str, value: str) -> list[JSON]:
        if streams := self.spec.streams_for(kind, namespace):
            with suppress(CannotAnswer):
                prefix = _prefix(namespace)
                return self._read(Query(each, prefix, entry=(index, value)) for each in streams)
        return self._fallback.find(kind, namespace, index, value)

    def sums(self, total: Total[Any]) -> Counter[str]:
        with suppress(CannotAnswer):
            sums: Counter[str] = Counter()
            for stream in self.spec.streams_summed_by(total):
                sums.update(cache_entries.from_digits(total.name, self._sums_in(stream).items()))
            return sums
        return super().sums(total)

    @property
    def _fallback(self) -> LiveLister:
        return LiveLister(self.spec, self.api, as_cached=True)

    def _read(self, queries: Iterable[Query]) -> list[JSON]:
        """Each object once, in order of namespace and name."""
        found: Found = {}
        for query in queries:
            if query.stream.kind.is_secret:
                raise CannotAnswer
            found |= self._answer(query)
        return [decode(found[name]) for name in sorted(found, key=_in_key_order)]

    def _answer(self, query: Query) -> Found:
        return remote_reads(self._store).answer(self.spec, query)

    def _sums_in(self, stream: Stream) -> dict[str, str]:
        sums: dict[str, str] = {}
        spec, cursor = self.spec, "0"
        while cursor:
            page = self._store.call(
                "sums",
                controller=spec.name,
                fingerprint=spec.fingerprint,
                stream=stream.id,
                cursor=cursor,
            )
            if "unsynced" in page:
                raise CannotAnswer
            fields, cursor = list(page["fields"]), page.get("cursor", "")
            sums |= zip(fields[::2], fields[1::2], strict=True)
        return sums


def _prefix(namespace: str) -> str:
    return f"{namespace}/" if namespace else ""


def _in_key_order(name: str) -> str:
    return name.replace("/", "\0", 1)


def lister_outside_pass(spec: ControllerSpec, api: Api, store: Store, seconds: float) -> Lister:
    """For gauges and sources. Its live reads keep to the rate limit, and end after `seconds`."""
    deadline = time.monotonic() + seconds
    throttle = partial(rate_limit(store, spec).wait, deadline)
    api = replace(api, user_agent=spec.user_agent, gate=throttle, deadline=deadline)
    return CacheLister(spec, api, store)
