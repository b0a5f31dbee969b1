"""Each webhook server counts for itself, since it has no Redis. Replicas add up."""

from collections.abc import Awaitable, Callable

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

Handler = Callable[[web.Request], Awaitable[web.Response]]

_PREFIX = "controller_runtime_webhook"


class WebhookMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self._latency = Histogram(
            f"{_PREFIX}_latency_seconds", "Time to answer", ["webhook"], registry=registry
        )
        self._requests = Counter(
            f"{_PREFIX}_requests",
            "Requests, by HTTP status",
            ["webhook", "code"],
            registry=registry,
        )
        self._in_flight = Gauge(
            f"{_PREFIX}_requests_in_flight", "Requests in hand", ["webhook"], registry=registry
        )

    def measured(self, path: str, handler: Handler) -> Handler:
        latency, in_flight = self._latency.labels(path), self._in_flight.labels(path)
        for code in (200, 500):
            self._requests.labels(path, code)

        async def handle(request: web.Request) -> web.Response:
            code = 500
            try:
                with latency.time(), in_flight.track_inprogress():
                    response = await handler(request)
                code = response.status
                return response
            except web.HTTPException as refusal:
                code = refusal.status
                raise
            finally:
                self._requests.labels(path, code).inc()

        return handle
