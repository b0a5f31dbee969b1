"""Liveness and readiness."""

from collections.abc import Callable

from trimtab.config.schema import Health
from trimtab.serving.http import Response, serve

_OK = Response(200, b"ok\n")


def serve_probes(health: Health, is_ready: Callable[[], bool]) -> None:
    if health.address:
        routes = {
            health.liveness_path: lambda _: _OK,
            health.readiness_path: lambda _: _OK if is_ready() else Response(503, b"not ready\n"),
        }
        serve(health.address, routes)
