"""Asks Redis for the answer to a query. Large answers are kept, and brought up to date."""

import threading
import time
from collections import OrderedDict
from functools import cache
from typing import NamedTuple

from trimtab.kube.codec import JSON
from trimtab.spec.controller import ControllerSpec
from trimtab.store import cache_entries
from trimtab.store.client import Store
from trimtab.store.queries import CannotAnswer, Found, Query

KEPT_BYTES = 64 << 20
"""For all of a process's large answers together."""
KEPT_SECONDS = 600
"""Redis is not trusted to tell of every change, so an answer is read whole again after this."""
_BYTES_PER_OBJECT = 200


class _Kept(NamedTuple):
    found: Found
    position: str
    """In the log of changes to the kind."""
    read_at: float
    size: int = 0


class RemoteReads:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._kept: OrderedDict[Query, _Kept] = OrderedDict()
        self._size = 0

    def answer(self, spec: ControllerSpec, query: Query) -> Found:
        """Other threads may be given the same dict, so it must not be changed."""
        request = {
            "controller": spec.name,
            "fingerprint": spec.fingerprint,
            "stream": query.stream.id,
            "kind": cache_entries.kind_key(query.stream),
            "by": query.by,
            "query": query.text,
        }
        found, has_wide = self._updated(query, request) or self._whole(query, request)
        if has_wide and query.entry:
            wide = query._replace(entry=(cache_entries.WIDE_INDEX, ""))
            return found | self._pages(query, request | {"query": wide.text})[0]
        return found

    def _updated(self, query: Query, request: JSON) -> tuple[Found, bool] | None:
        kept = self._kept.get(query)
        if kept is None or time.monotonic() - kept.read_at > KEPT_SECONDS:
            return None
        found = kept.found.copy()
        result: JSON = {"more": True, "position": kept.position}
        while "more" in result:
            result, bodies = self._read(request | {"since": result["position"]})
            if "outdated" in result:
                return None
            changed = query.checked(self._store.seal, zip(result["names"], bodies, strict=True))
            for name in (*result["removed"], *result["names"]):
                if name not in changed:
                    found.pop(name, None)
            found |= changed
        self._keep(query, _Kept(found, result["position"], kept.read_at))
        return found, "has_wide" in result

    def _whole(self, query: Query, request: JSON) -> tuple[Found, bool]:
        began = time.monotonic()
        found, first = self._pages(query, request)
        self._keep(query, _Kept(found, first["position"], began) if "position" in first else None)
        return found, "has_wide" in first

    def _pages(self, query: Query, request: JSON) -> tuple[Found, JSON]:
        """With the result of the first page."""
        first, bodies = self._read(request)
        found: Found = {}
        result = first
        while True:
            found |= query.checked(self._store.seal, zip(result["names"], bodies, strict=True))
            if "after" not in result:
                return found, first
            result, bodies = self._read(request | {"after": result["after"]})

    def _read(self, request: JSON) -> tuple[JSON, list[bytes]]:
        reply = self._store.exchange("read", request)
        if "unsynced" in reply.result:
            raise CannotAnswer
        return reply

    def _keep(self, query: Query, kept: _Kept | None) -> None:
        if kept is None and query not in self._kept:
            return
        size = kept and sum(map(len, kept.found.values())) + _BYTES_PER_OBJECT * len(kept.found)
        with self._lock:
            if earlier := self._kept.pop(query, None):
                self._size -= earlier.size
            if kept and size and size <= KEPT_BYTES:
                self._kept[query] = kept._replace(size=size)
                self._size += size
            while self._size > KEPT_BYTES:
                self._size -= self._kept.popitem(last=False)[1].size


@cache
def remote_reads(store: Store) -> RemoteReads:
    """The one that all threads of this process share."""
    return RemoteReads(store)
