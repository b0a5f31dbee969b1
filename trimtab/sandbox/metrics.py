"""One URL for all that a Prometheus would scrape from several roles."""

import urllib.request
from collections.abc import Iterable, Sequence
from contextlib import suppress

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from trimtab.http_server import Response, serve
from trimtab.metrics.server import PATH
from trimtab.sandbox.ports import free_port

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def serve_sum_of(urls: Sequence[str]) -> str:
    """Returns the new URL."""
    address, collector = f"127.0.0.1:{free_port()}", _Sum(urls)
    serve(address, {PATH: lambda _: Response(200, generate_latest(collector), CONTENT_TYPE_LATEST)})
    return f"http://{address}{PATH}"


class _Sum(Collector):
    def __init__(self, urls: Sequence[str]) -> None:
        self._urls = urls

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for url in self._urls:
            for family in _scrape(url):
                if (known := families.setdefault(family.name, family)) is not family:
                    _add(known, family)
        return families.values()


def _scrape(url: str) -> list[Metric]:
    with suppress(OSError), _DIRECT.open(url, timeout=10) as reply:
        return list(text_string_to_metric_families(reply.read().decode()))
    return []  # That role is being restarted.


def _add(total: Metric, more: Metric) -> None:
    samples = {(each.name, *sorted(each.labels.items())): each for each in total.samples}
    for each in more.samples:
        series = each.name, *sorted(each.labels.items())
        before = samples[series].value if series in samples else 0
        samples[series] = each._replace(value=before + each.value)
    total.samples = list(samples.values())
