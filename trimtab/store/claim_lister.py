"""A pass's reads: from its claim, from the cache, or live where the cache may lack its writes."""

import time
from collections.abc import Callable
from contextlib import suppress

from trimtab.errors import NotFound
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.kinds import Key
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.streams import Stream
from trimtab.store.cache import CacheLister
from trimtab.store.claims import UNKNOWN, Claim
from trimtab.store.client import Store
from trimtab.store.queries import CannotAnswer, Found, Query

CATCH_UP_SECONDS = 0.5


class ClaimLister(CacheLister):
    def __init__(
        self, spec: ControllerSpec, api: Api, store: Store, claim: Claim, renew: Callable[[], None]
    ) -> None:
        super().__init__(spec, api, store)
        self._claim = claim
        self._renew = renew
        self._read_live: set[Stream] = set()
        self.awaits_earlier_pass = claim.unconfirmed_write == UNKNOWN

    def primary(self, key: Key) -> JSON | None:
        body = super().primary(key)
        self._claim.uid = body["metadata"]["uid"] if body else ""
        self._claim.subject = self._claim.subject or body
        return body

    def _answer(self, query: Query) -> Found:
        if not self._claim.reads.is_fresh:
            self._renew()
        self._check_trusted(query.stream)
        try:
            return self._claim.reads.answer(query, self._store.seal, super()._answer)
        except CannotAnswer:
            if query.stream.totals and not query.is_by_name:
                self._read_live.add(query.stream)
            raise

    def _sums_in(self, stream: Stream) -> dict[str, str]:
        """Sums are no older than the lists before them, and no newer than the reads after them."""
        self._check_trusted(stream)
        self._claim.reads.expire()
        return super()._sums_in(stream)

    def _check_trusted(self, stream: Stream) -> None:
        if stream in self._read_live:
            raise CannotAnswer
        if self._claim.unconfirmed_write and self._may_lack_a_write(stream):
            self._read_live.add(stream)
            raise CannotAnswer

    def _may_lack_a_write(self, stream: Stream) -> bool:
        if self.awaits_earlier_pass:
            self._claim.unconfirmed_write = self._versions_to_await()
            self.awaits_earlier_pass = False
        awaited = self._claim.unconfirmed_write
        if awaited == UNKNOWN:
            return True
        version = decode((awaited or "{}").encode()).get(stream.id)
        # Live sums list the whole kind. Where that is large, its stream is busy and soon there.
        return bool(version) and not (stream.totals and self._soon_reaches(stream, version))

    def _soon_reaches(self, stream: Stream, version: str) -> bool:
        deadline = time.monotonic() + CATCH_UP_SECONDS
        while "reached" not in self._store.call("has_reached", stream=stream.id, version=version):
            if time.monotonic() >= deadline:
                return False
            time.sleep(CATCH_UP_SECONDS / 20)
        return True

    def _versions_to_await(self) -> str:
        """Once a stream has passed the present, it holds whatever those writes did."""
        versions = {}
        for stream in self.spec.streams:
            with suppress(NotFound):
                versions[stream.id] = self.api.latest_version(stream.kind, stream.namespace)
        return encode(versions).decode()
