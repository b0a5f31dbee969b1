"""The sums behind the fleet's metrics. They are kept in Redis, so that they add up over workers."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from itertools import accumulate

from trimtab.engine.outcome import Outcome
from trimtab.kube.codec import encode
from trimtab.spec.declarations import Counter, Histogram
from trimtab.store.client import Store

BUCKETS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1000)
_BOUNDS = (*map(str, map(float, BUCKETS)), "+Inf")


def of_pass(controller: str, outcome: Outcome, waited: float, worked: float) -> dict[str, int]:
    totals = {f"panics {controller}": 1} if outcome.panicked else {}
    for name, seconds in (("waited", waited), ("worked", worked)):
        totals[f"{name} {controller} {_BOUNDS[bisect_left(BUCKETS, seconds)]}"] = 1
        totals[f"{name} {controller} microseconds"] = round(seconds * 1e6)
    return totals


def of_requests(host: str, counts: Mapping[tuple[str, str], int]) -> dict[str, int]:
    return {f"requests {code} {method} {host}": n for (code, method), n in counts.items()}


def histogram(
    totals: Mapping[str, int], name: str, controller: str
) -> tuple[list[tuple[str, float]], float]:
    """Cumulative buckets, and the sum in seconds."""
    counts = accumulate(totals.get(f"{name} {controller} {bound}", 0) for bound in _BOUNDS)
    seconds = totals.get(f"{name} {controller} microseconds", 0) / 1e6
    return list(zip(_BOUNDS, counts, strict=True)), seconds


def requests(totals: Mapping[str, int]) -> list[tuple[list[str], int]]:
    """The code, method and host of each series, with its count."""
    series = ((name.split(" "), count) for name, count in totals.items())
    return [(words[1:], n) for words, n in series if words[0] == "requests" and len(words) == 4]


def count(store: Store, counter: Counter, labels: Mapping[str, str]) -> None:
    store.call("count", series=_series(counter, labels))


def observe(store: Store, histogram: Histogram, value: float, labels: Mapping[str, str]) -> None:
    if math.isfinite(value):
        bound = (*histogram.buckets, math.inf)[bisect_left(histogram.buckets, value)]
        store.call("observe", series=_series(histogram, labels), bound=str(bound), value=value)


def _series(metric: Counter | Histogram, labels: Mapping[str, str]) -> str:
    return encode([metric.name, [labels[name] for name in metric.labels]]).decode()
