"""One process's places under the fleet's limits on outside calls."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from trimtab.engine.limits import Answer, Place
from trimtab.errors import ClaimLost, KnownError, StoreUnavailable
from trimtab.kube.redaction import redacted
from trimtab.spec.limits import Limit
from trimtab.store.claims import Claim, new_token
from trimtab.store.client import Store, milliseconds, without_none

T = TypeVar("T")

RENEWALS_PER_LEASE = 5
RETRY_SECONDS = 0.1
BATCH = 100
LONGEST_LABEL = 80


class Bucket(NamedTuple):
    limit: str
    key: str

    def id(self, store: Store) -> str:
        """A key may be anybody's text, or even a credential. Its digest changes with the seal."""
        key = self.key.encode(errors="backslashreplace")
        return f"{self.limit}:{store.seal.digest(key) if key else ''}"


Held = tuple[Bucket, str]
"""A bucket, and a place in it."""


class Places:
    """Renews and releases places on one thread, so that no renewal can overtake a release.

    It also repeats them and this process's hold-offs to a Redis that may have lost everything.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._interval = min(store.config.lease / RENEWALS_PER_LEASE, 1.0)
        self._changed = threading.Condition()
        self._held: set[Held] = set()
        self._released: list[Held] = []
        self._held_off: dict[Bucket, float] = {}
        self._sending = threading.Lock()
        threading.Thread(target=self._run, name="limits", daemon=True).start()

    def hold(self, held: Held) -> None:
        with self._changed:
            self._held.add(held)

    def release(self, held: Held) -> None:
        with self._changed:
            self._held.discard(held)
            self._released.append(held)
            self._changed.notify()

    def hold_off(self, controller: str, bucket: Bucket, seconds: float) -> None:
        with self._changed:
            until = time.monotonic() + seconds
            self._held_off[bucket] = max(until, self._held_off.get(bucket, 0))
        with suppress(StoreUnavailable):  # Then no call starts either, and `_renew` repeats it.
            holds = self._named([(bucket, milliseconds(seconds))])
            self._store.call("hold_off", holds=holds, controller=controller)

    def flush(self) -> None:
        with self._sending, suppress(KnownError):
            self._send_releases()

    def _run(self) -> None:
        renew_at = 0.0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._released, renew_at - time.monotonic())
            try:
                with self._sending:
                    if time.monotonic() >= renew_at:
                        self._renew()
                        renew_at = time.monotonic() + self._interval
                    self._send_releases()
            except KnownError:  # An outage is the delay loop's to report.
                renew_at = 0
                time.sleep(RETRY_SECONDS)

    def _renew(self) -> None:
        now = time.monotonic()
        with self._changed:
            held = [*self._held]
            self._held_off = {each: until for each, until in self._held_off.items() if until > now}
            holds = [(each, milliseconds(until - now)) for each, until in self._held_off.items()]
        for places in _batches(held):
            self._store.call("keep_places", places=self._named(places))
        for some in _batches(holds):
            self._store.call("hold_off", holds=self._named(some))

    def _send_releases(self) -> None:
        for places in _batches([*self._released]):
            self._store.call("release_places", places=self._named(places))
            with self._changed:
                del self._released[: len(places)]

    def _named(self, pairs: Sequence[tuple[Bucket, T]]) -> list[tuple[str, T]]:
        return [(bucket.id(self._store), value) for bucket, value in pairs]


class FleetPlace(Place):
    def __init__(self, store: Store, claim: Claim, limit: Limit, key: str) -> None:
        self._store = store
        self._claim = claim
        self._limit = limit
        self._bucket = Bucket(limit.name, key)
        self._held = self._bucket, new_token()

    def ask(self, patience: float, has_called: bool) -> Answer:
        id = self._bucket.id(self._store)
        request = self._claim.identity | {
            "bucket": id,
            "place": self._held[1],
            "limit": without_none(vars(self._limit)),
            "patience": milliseconds(patience),
            "has_called": has_called,
        }
        label = redacted(self._bucket.key)[:LONGEST_LABEL].encode(errors="backslashreplace")
        sealed = self._store.seal.close(f"limit:{id}", label)
        reply = self._store.exchange("take_place", request, [sealed]).result
        if "has_no_claim" in reply:
            raise ClaimLost("the claim has expired or been taken")
        if "wait" in reply:
            return float(reply["wait"] / 1000)
        return "granted" if "granted" in reply else "parked"

    def hold(self) -> None:
        places_of(self._store).hold(self._held)

    def release(self) -> None:
        places_of(self._store).release(self._held)

    def hold_off(self, seconds: float) -> None:
        places_of(self._store).hold_off(self._claim.controller, self._bucket, seconds)


_places: dict[Store, Places] = {}
_making = threading.Lock()


def places_of(store: Store) -> Places:
    with _making:
        return _places.get(store) or _places.setdefault(store, Places(store))


def flush(store: Store) -> None:
    """Before the process ends. What cannot be released expires."""
    if places := _places.get(store):
        places.flush()


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[first : first + BATCH] for first in range(0, len(items), BATCH))
