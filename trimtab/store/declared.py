"""What controllers keep in Redis of their own accord: metrics, and shared values."""

import math
import time
from bisect import bisect_left
from collections.abc import Mapping

from trimtab.engine.declarations import Counter, Histogram
from trimtab.errors import Fault, Invalid
from trimtab.kube.codec import decode, encode
from trimtab.store.script import Store, milliseconds

MAX_SHARED_BYTES = 1 << 20


def count(store: Store, counter: Counter, labels: Mapping[str, str]) -> None:
    store.call("count", series=_series(counter, labels))


def observe(store: Store, histogram: Histogram, value: float, labels: Mapping[str, str]) -> None:
    if math.isfinite(value):
        bound = (*histogram.buckets, math.inf)[bisect_left(histogram.buckets, value)]
        store.call("observe", series=_series(histogram, labels), bound=str(bound), value=value)


def share(store: Store, family: str, name: str, value: object, seconds: float) -> None:
    # The expiry is sealed in too, so that Redis cannot bring an old value back.
    data = encode([time.time() + seconds, value])
    if len(data) > MAX_SHARED_BYTES:
        raise Invalid([Fault("value", "a shared value is at most 1 MiB of JSON")])
    place = _place(store, family, name)
    request = {"place": place, "for_ms": max(milliseconds(seconds), 1)}
    store.exchange("share", request, [store.seal.close(place, data)])


def shared(store: Store, family: str, name: str) -> object:
    place = _place(store, family, name)
    for sealed in store.exchange("shared", {"place": place}).bodies:
        if data := store.seal.open(place, sealed):
            expires_at, value = decode(data)
            return value if time.time() < expires_at else None
    return None


def _series(metric: Counter | Histogram, labels: Mapping[str, str]) -> str:
    return encode([metric.name, [labels[name] for name in metric.labels]]).decode()


def _place(store: Store, family: str, name: str) -> str:
    return f"shared:{family}:{store.seal.digest(name.encode())}"
