"""Runs a server's module under the sandbox's certificate, as `MODULE STATE PORT [ARGUMENT ...]`."""

import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiohttp import web

from benchmarks.stage import Stage
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process, await_ready


@contextmanager
def started(stage: Stage, name: str, *arguments: object) -> Iterator[tuple[str, Process]]:
    """Yields its URL."""
    port, state = free_port(), stage.plane.kubeconfig.parent
    command = [sys.executable, "-m", f"{__package__}.{name}", *map(str, (state, port, *arguments))]
    process = Process(name, command, stage.new_directory() / f"{name}.log")

    def listens() -> bool:
        with socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        await_ready(name, listens, [process])
        yield f"https://127.0.0.1:{port}", process
    finally:
        process.kill()


def serve(app: web.Application, state: Path, port: int, clients: ssl.VerifyMode) -> None:
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=state / "ca.crt")
    tls.load_cert_chain(state / "server.crt", state / "server.key")
    tls.verify_mode = clients
    web.run_app(
        app,
        host="127.0.0.1",
        port=port,
        ssl_context=tls,
        access_log=None,
        handler_cancellation=True,
    )
