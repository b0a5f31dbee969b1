"""The webhook role: the admission server, with its probes and metrics."""

import threading
from collections.abc import Iterator

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from trimtab.admission.server import HEARTBEAT_SECONDS, WebhookServer
from trimtab.config.setup import Setup
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.metrics.families import requests_counter
from trimtab.metrics.server import serve_metrics
from trimtab.roles.health import LivenessCheck
from trimtab.roles.logging import start_logging
from trimtab.roles.probes import serve_probes
from trimtab.roles.startup import stop_on_signals


def run_webhook(setup: Setup) -> None:
    start_logging(setup, "webhook")
    ready = threading.Event()
    serve_probes(setup.config.health, ready.is_set)
    api = Api(Transport())
    server = WebhookServer(setup, api, ready)
    if setup.config.metrics.address:
        server.metrics.registry.register(_Requests(api.transport))
        serve_metrics(setup.config, server.metrics.registry, api)
    serve_hooks(server, stop_on_signals())


def serve_hooks(server: WebhookServer, stop: threading.Event) -> None:
    server.run(LivenessCheck("no thread is free for a hook", HEARTBEAT_SECONDS).beat, stop)


class _Requests(Collector):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def collect(self) -> Iterator[Metric]:
        sent, host = self._transport.requests(), self._transport.authority
        yield requests_counter(([code, method, host], n) for (code, method), n in sent.items())
