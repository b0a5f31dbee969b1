"""Liveness and readiness."""

from collections.abc import Callable

from trimtab.config.schema import Health
from trimtab.http_server import Response, serve
from trimtab.logs import log
from trimtab.roles.health import outages, stalled

_OK = Response(200, b"ok\n")


def serve_probes(
    health: Health, is_ready: Callable[[], bool], *, despite_outages: bool = False
) -> None:
    def liveness(_: str) -> Response:
        if parts := stalled(health.stalled_after):
            log.error("liveness fails: no progress", stalled=parts)
            return Response(503, f"no progress: {'; '.join(parts)}\n".encode())
        return _OK

    def readiness(_: str) -> Response:
        if not despite_outages and (reasons := "; ".join(outages.copy().values())):
            return Response(503, f"not ready: {reasons}\n".encode())
        return _OK if is_ready() else Response(503, b"not ready\n")

    if health.address:
        serve(health.address, {health.liveness_path: liveness, health.readiness_path: readiness})
