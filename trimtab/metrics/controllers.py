"""The metrics that controllers declare for themselves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from trimtab.errors import StoreUnavailable
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.logs import log
from trimtab.metrics.families import gauge
from trimtab.sdk.reader import Reader
from trimtab.spec.controller import ControllerSpec
from trimtab.store.cache import lister_outside_pass
from trimtab.store.client import Store
from trimtab.store.status import StatusReader

GAUGE_SECONDS = 10


class DeclaredMetrics:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._status = StatusReader(store)

    def of(self, controllers: Sequence[ControllerSpec]) -> Iterator[Metric]:
        yield from self._counters(controllers)
        yield from self._histograms(controllers)
        for spec in controllers:
            yield from self._gauges(spec)

    def _counters(self, controllers: Sequence[ControllerSpec]) -> Iterator[Metric]:
        families = {
            each.name: CounterMetricFamily(each.name, each.help, labels=each.labels)
            for spec in controllers
            for each in spec.controller.counters
        }
        for name, labels, total in self._status.counters():
            if name in families:
                families[name].add_metric(labels, total)
        yield from families.values()

    def _histograms(self, controllers: Sequence[ControllerSpec]) -> Iterator[Metric]:
        declared = [each for spec in controllers for each in spec.controller.histograms]
        stored = self._status.histograms() if declared else []
        for each in declared:
            family = HistogramMetricFamily(each.name, each.help, labels=each.labels)
            for name, labels, counts in stored:
                if name == each.name:
                    family.add_metric(labels, _cumulative(each.buckets, counts), counts["sum"])
            yield family

    def _gauges(self, spec: ControllerSpec) -> Iterator[Metric]:
        for each in spec.controller.gauges:
            lister = lister_outside_pass(spec, self._api, self._store, GAUGE_SECONDS)
            try:
                samples = [
                    ([*map(str, labels)], float(value))
                    for labels, value in each.samples(Reader(lister, ""))
                ]
            except StoreUnavailable:
                raise
            except Exception as error:
                log.error("left a gauge out", gauge=each.name, error=type(error).__name__)
            else:
                yield gauge(each.name, each.help, each.labels, samples)

    @cached_property
    def _api(self) -> Api:
        return Api(Transport())


def _cumulative(buckets: Sequence[float], counts: Mapping[str, float]) -> list[tuple[str, float]]:
    stored = {float(bound): count for bound, count in counts.items() if bound != "sum"}
    return [
        (floatToGoString(bound), sum(n for upper, n in stored.items() if upper <= bound))  # type: ignore[no-untyped-call]
        for bound in (*buckets, math.inf)
    ]
