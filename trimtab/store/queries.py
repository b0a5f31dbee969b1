"""One read of one stream, and the check of what Redis answers to it."""

from collections.abc import Iterable
from typing import NamedTuple

from trimtab.kube.codec import JSON, decode
from trimtab.logs import log
from trimtab.spec.streams import Stream
from trimtab.store import cache_entries
from trimtab.store.seal import Seal

Found = dict[str, bytes]
"""The JSON of each object, by namespace and name. Bytes, so that no reader can alter another's."""


class CannotAnswer(Exception):
    """The cache cannot be trusted with this read."""


class Query(NamedTuple):
    stream: Stream
    prefix: str
    """Of the objects' `namespace/name`. For a read by name, all of it."""
    is_by_name: bool = False
    entry: tuple[str, str] | None = None
    """An index, and a value in it."""

    @property
    def by(self) -> str:
        return "name" if self.is_by_name else "index" if self.entry else "members"

    @property
    def text(self) -> str:
        """As Redis is asked."""
        if self.entry is None:
            return self.prefix
        return f"{cache_entries.index_entry(*self.entry)}\0{self.prefix}"

    def covers(self, name: str) -> bool:
        return name == self.prefix if self.is_by_name else name.startswith(self.prefix)

    def checked(self, seal: Seal, sealed: Iterable[tuple[str, bytes]]) -> Found:
        """Only bodies are sealed, so each must show that it belongs in the answer."""
        found = {}
        for name, data in sealed:
            if not data:  # It was too deep to store, or there was no room.
                raise CannotAnswer
            plain = cache_entries.opened(seal, self.stream, name, data)
            if plain is None or not self.covers(name):
                log.warning("a cached object failed to open; reading live", cached=name)
                raise CannotAnswer
            if not (self.entry or self.stream.is_selective) or self._holds(decode(plain)):
                found[name] = plain
        return found

    def _holds(self, body: JSON) -> bool:
        # The body is shared, and another stream may have seen it leave this one.
        stream = self.stream
        return stream.holds(body) and (not self.entry or stream.has_entry(body, *self.entry))
