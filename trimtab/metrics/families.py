"""Prometheus metric families, from plain samples."""

from collections.abc import Iterable, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

Samples = Iterable[tuple[Sequence[str], float]]


def gauge(name: str, help: str, labels: Sequence[str], samples: Samples) -> Metric:
    family = GaugeMetricFamily(name, help, labels=labels)
    for values, value in samples:
        family.add_metric(values, value)
    return family


def counter(name: str, help: str, labels: Sequence[str], samples: Samples) -> Metric:
    family = CounterMetricFamily(name, help, labels=labels)
    for values, value in samples:
        family.add_metric(values, value)
    return family


def requests_counter(samples: Samples) -> Metric:
    labels = "code", "method", "host"
    return counter("rest_client_requests", "Requests to the API server", labels, samples)
