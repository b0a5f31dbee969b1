"""What a backend does about a limit on outside calls, and the same without a fleet."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from trimtab.spec.limits import Limit

Answer = float | Literal["granted", "parked"]
"""A number is the seconds until it is worth asking again, or 0 if nobody knows."""


class Place(ABC):
    """One call's wish to be made under a limit."""

    @abstractmethod
    def ask(self, patience: float, has_called: bool) -> Answer:
        """A wait of more than `patience` parks the key, unless its pass has begun its calls."""

    @abstractmethod
    def hold(self) -> None:
        """It was granted, and its call begins. This does not block."""

    @abstractmethod
    def release(self) -> None:
        """Whether or not it was granted. This does not block."""

    @abstractmethod
    def hold_off(self, seconds: float) -> None: ...


@dataclass
class _Bucket:
    full_at: float = 0
    held_until: float = 0
    places: set[Place] = field(default_factory=set)


class LocalLimits:
    """Keeps one process to the limits. Unless it `waits`, a long wait parks a key."""

    def __init__(self, *, waits: bool, clock: Callable[[], float] = time.monotonic) -> None:
        self.waits = waits
        self.clock = clock
        self.lock = threading.Lock()
        self._buckets: dict[tuple[str, str], _Bucket] = {}

    def place(self, limit: Limit, key: str) -> Place:
        return _LocalPlace(self, limit, self._buckets.setdefault((limit.name, key), _Bucket()))


class _LocalPlace(Place):
    def __init__(self, limits: LocalLimits, limit: Limit, bucket: _Bucket) -> None:
        self._limits = limits
        self._limit = limit
        self._bucket = bucket

    def ask(self, patience: float, has_called: bool) -> Answer:
        limit, bucket = self._limit, self._bucket
        interval = 1 / limit.qps if limit.qps else 0
        with self._limits.lock:
            now, slack = self._limits.clock(), (limit.burst - 1) * interval
            full_at = max(bucket.full_at, now, bucket.held_until + slack)
            wait = full_at - slack - now
            if wait < 1e-6 and len(bucket.places) < (limit.concurrency or float("inf")):
                bucket.full_at = full_at + interval
                bucket.places.add(self)
                return "granted"
        must_go_on = has_called and bucket.held_until < now + 1
        return max(wait, 0) if self._limits.waits or wait < patience or must_go_on else "parked"

    def hold(self) -> None:
        """Nothing expires here."""

    def release(self) -> None:
        self._bucket.places.discard(self)

    def hold_off(self, seconds: float) -> None:
        self._bucket.held_until = max(self._bucket.held_until, self._limits.clock() + seconds)
