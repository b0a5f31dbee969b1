"""What the passes of one claim have read and written, so that they need not ask Redis again."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from trimtab.kube.kinds import is_newer
from trimtab.spec.streams import Stream
from trimtab.store.queries import CannotAnswer, Found, Query
from trimtab.store.seal import Seal

FRESH_SECONDS = 2.0
"""After this, a slow pass reads the cache as it is now, and not as it was at the claim."""

Preloaded = Mapping[tuple[str, str, str], Mapping[str, bytes]]
"""Sealed bodies by name, for a stream's id and a query's `by` and text."""


class OwnWrite(NamedTuple):
    version: str
    plain: bytes | None
    """None if the stream no longer holds the object."""
    entries: Collection[tuple[str, str]] = ()


class ClaimReads:
    def __init__(self, preloaded: Preloaded | None = None) -> None:
        self.asked: set[Query] = set()
        """What the claim could have brought with it."""
        self._preloaded = preloaded or {}
        self._answers: dict[Query, Found] = {}
        self._own: defaultdict[Stream, dict[str, OwnWrite]] = defaultdict(dict)
        self.stale_at = time.monotonic() + FRESH_SECONDS

    @property
    def is_fresh(self) -> bool:
        return time.monotonic() < self.stale_at

    def expire(self) -> None:
        self.stale_at = 0

    def wrote(self, stream: Stream, name: str, write: OwnWrite) -> None:
        earlier = self._own[stream].get(name)
        if earlier is None or not is_newer(earlier.version, write.version):
            self._own[stream][name] = write

    def answer(self, query: Query, seal: Seal, ask_redis: Callable[[Query], Found]) -> Found:
        """With the claim's own writes laid over it."""
        own = self._own[query.stream]
        if query.is_by_name:
            if write := own.get(query.prefix):
                return _overlaid({}, query, {query.prefix: write})
            return self._as_cached(query, seal, ask_redis)
        return _overlaid(self._as_cached(query, seal, ask_redis), query, own.copy())

    def _as_cached(self, query: Query, seal: Seal, ask_redis: Callable[[Query], Found]) -> Found:
        found = self._answers.get(query)
        if found is None and query.is_by_name:
            found = self._among_answers(query)
        if found is None:
            self.asked.add(query)
            sealed = self._preloaded.get((query.stream.id, query.by, query.text))
            if sealed is None and query.is_by_name:
                sealed = self._among_preloaded(query)
            found = ask_redis(query) if sealed is None else query.checked(seal, sealed.items())
            self._answers[query] = found
        return found

    def _among_answers(self, query: Query) -> Found | None:
        for other, found in self._answers.copy().items():
            if other.stream is query.stream and query.prefix in found:
                return {query.prefix: found[query.prefix]}
        return None

    def _among_preloaded(self, query: Query) -> Mapping[str, bytes] | None:
        for (stream, _, _), sealed in self._preloaded.items():
            if stream == query.stream.id and query.prefix in sealed:
                return {query.prefix: sealed[query.prefix]}
        return None


def _overlaid(found: Found, query: Query, writes: Mapping[str, OwnWrite]) -> Found:
    if not writes:
        return found
    found = found.copy()
    for name, (_, plain, entries) in writes.items():
        if plain is None or not query.covers(name) or (query.entry and query.entry not in entries):
            found.pop(name, None)
        elif plain:
            found[name] = plain
        else:  # It was too deep to encode.
            raise CannotAnswer
    return found
