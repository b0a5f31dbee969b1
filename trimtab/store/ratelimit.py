"""One process's share of the fleet's rate limits."""

import math
import random
import threading
import time
from functools import cache

from trimtab.errors import DeadlineExceeded, StoreUnavailable
from trimtab.kube.codec import JSON
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.remote import RemoteCluster, remotes_in
from trimtab.store.client import Store

MOST_TOKENS = 128
LONGEST_HOLD_SECONDS = 0.1
_TOO_LATE = "the deadline would pass while waiting for the rate limit"


class RateLimit:
    """Takes tokens from Redis a few at a time, and holds them only briefly.

    A held token is spent later than it was taken, so each bucket is made smaller by what it
    refills in that time. The configured burst then holds exactly.
    """

    def __init__(
        self, store: Store, spec: ControllerSpec, remote: RemoteCluster | None = None
    ) -> None:
        """A `remote` cluster has a bucket of its own, and takes nothing from the others."""
        settings = spec.settings
        name, qps, burst = "", store.config.qps, store.config.burst
        if remote:
            key = next(key for key, each in remotes_in(settings).items() if each == remote)
            name, qps = f"{spec.root}.{key}", remote.qps or qps
            burst = remote.burst or (math.ceil(qps) if remote.qps else burst)
        self._store = store
        self._hold = min(LONGEST_HOLD_SECONDS, _half_refill(qps, burst))
        self._buckets = [self._bucket(name, qps, burst)]
        if settings.qps and not remote:
            self._hold = min(self._hold, _half_refill(settings.qps, settings.burst))
            self._buckets.append(self._bucket(spec.root, settings.qps, settings.burst))
        self._lock = threading.Lock()
        self._waiting: set[int] = set()
        self._spare = 0
        self._spare_until = self._failed_until = 0.0

    def wait(self, deadline: float = float("inf")) -> None:
        # One thread asks, and waits, for all. Otherwise each would poll Redis for every token.
        self._waiting.add(threading.get_ident())
        try:
            patience = min(max(deadline - time.monotonic(), 0), threading.TIMEOUT_MAX)
            if not self._lock.acquire(timeout=patience):
                raise DeadlineExceeded(_TOO_LATE)
            try:
                self._take(deadline)
            finally:
                self._lock.release()
        finally:
            self._waiting.discard(threading.get_ident())

    def _bucket(self, name: str, qps: float, burst: int) -> JSON:
        return {"name": name, "qps": qps, "size": burst - qps * self._hold}

    def _take(self, deadline: float) -> None:
        while self._spare <= 0 or time.monotonic() >= self._spare_until:
            seconds = self._fetch()
            if not seconds:
                break
            # Long enough for a few to gather, and too short for the bucket to overflow.
            seconds = max(seconds, self._hold / 2) * random.uniform(1, 1.2)
            if time.monotonic() + seconds > deadline:
                raise DeadlineExceeded(_TOO_LATE)
            time.sleep(seconds)
        self._spare -= 1

    def _fetch(self) -> float:
        """Get some tokens and return 0, or else the seconds until there will be one."""
        now = time.monotonic()
        if now < self._failed_until:
            raise StoreUnavailable("Redis has just failed to grant a request")
        asked = {"needed": len(self._waiting), "wanted": MOST_TOKENS}
        try:
            reply = self._store.call("take_tokens", buckets=self._buckets, **asked)
        except StoreUnavailable:
            # Or those who queued behind us would each wait out a timeout in turn.
            self._failed_until = time.monotonic() + LONGEST_HOLD_SECONDS
            raise
        if "granted" not in reply:
            return float(reply["wait"] / 1000)
        self._spare, self._spare_until = reply["granted"], now + self._hold
        return 0


@cache
def rate_limit(
    store: Store, spec: ControllerSpec, remote: RemoteCluster | None = None
) -> RateLimit:
    """The one that all threads of this process share."""
    return RateLimit(store, spec, remote)


def _half_refill(qps: float, burst: int) -> float:
    return (burst - 1) / (2 * qps)
