"""An API server with many pods and nodes of its own. All else goes to the sandbox's.

The sandbox's own pods and nodes are hidden.
"""

import asyncio
import base64
import ssl
import sys
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import aiohttp
import yaml
from aiohttp import web
from yarl import URL

from benchmarks.servers.listing import POLL_SECONDS, Endpoint
from benchmarks.servers.population import Population
from benchmarks.servers.serving import serve, started
from benchmarks.stage import HARNESS, Stage
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.sandbox.processes import Process

_PER_HOP = {"host", "connection", "content-length", "transfer-encoding"}


class StandIn(NamedTuple):
    url: str
    process: Process
    kubeconfig: Path
    api: Api

    def change_at_once(self, count: int) -> int:
        """Like the other orders, it returns the pods' latest version."""
        return self._order(changes=count)

    def change_steadily(self, per_second: int) -> int:
        return self._order(rate=per_second)

    def make_room(self) -> int:
        return self._order(room=1)

    def version(self) -> int:
        return self._order()

    def _order(self, **order: int) -> int:
        return int(self.api.request("POST", "/stand-in", order)["version"])


@contextmanager
def standing_in(stage: Stage, nodes: int, *, small: bool = False) -> Iterator[StandIn]:
    with started(stage, "stand_in", nodes, "small" if small else "full") as (url, process):
        document = yaml.safe_load(stage.plane.kubeconfig.read_text())
        document["clusters"][0]["cluster"]["server"] = url
        path = stage.new_directory() / "kubeconfig"
        path.write_text(yaml.safe_dump(document))
        yield StandIn(url, process, path, Api(Transport(str(path)), user_agent=HARNESS))


class _Orders:
    def __init__(self, population: Population) -> None:
        self._population = population
        self._steady: asyncio.Task[None] | None = None

    async def take(self, request: web.Request) -> web.Response:
        order = await request.json()
        self._population.change(order.get("changes", 0))
        if "room" in order:
            self._population.make_room()
        if "rate" in order:
            if self._steady:
                self._steady.cancel()
            self._steady = asyncio.create_task(self._change_steadily(order["rate"]))
        return web.json_response({"version": self._population.pods.version})

    async def _change_steadily(self, rate: int) -> None:
        began, made = time.monotonic(), 0
        while rate:
            due = int((time.monotonic() - began) * rate)
            self._population.change(due - made)
            made = due
            await asyncio.sleep(POLL_SECONDS)


class _Relay:
    def __init__(self, state: Path) -> None:
        document = yaml.safe_load((state / "kubeconfig").read_text())
        self._server, user = document["clusters"][0]["cluster"]["server"], document["users"][0]
        pair = state / "relay.pem"
        parts = (user["user"][f"client-{part}-data"] for part in ("certificate", "key"))
        pair.write_bytes(b"\n".join(map(base64.b64decode, parts)))
        self._tls = ssl.create_default_context(cafile=state / "ca.crt")
        self._tls.load_cert_chain(pair)

    async def connected(self, _: web.Application) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._tls, limit=0),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            skip_auto_headers=["Accept-Encoding"],
        ) as self._session:
            yield

    async def forward(self, request: web.Request) -> web.StreamResponse:
        url = URL(self._server + request.raw_path, encoded=True)
        headers, data = _end_to_end(request.headers), await request.read() or None
        async with self._session.request(request.method, url, headers=headers, data=data) as reply:
            response = web.StreamResponse(status=reply.status, headers=_end_to_end(reply.headers))
            await response.prepare(request)
            async for chunk in reply.content.iter_any():
                await response.write(chunk)
            return response


def _end_to_end(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in _PER_HOP]


def _application(state: Path, population: Population) -> web.Application:
    app, relay = web.Application(client_max_size=1 << 24), _Relay(state)
    pods, nodes = Endpoint(population.pods), Endpoint(population.nodes)
    for path, endpoint in {
        "pods": pods,
        "namespaces/{namespace}/pods": pods,
        "nodes": nodes,
    }.items():
        app.router.add_get(f"/api/v1/{path}", endpoint.list_or_watch)
        app.router.add_get(f"/api/v1/{path}/{{name}}", endpoint.get)
    app.router.add_post("/stand-in", _Orders(population).take)
    app.router.add_route("*", "/{path:.*}", relay.forward)
    app.cleanup_ctx.append(relay.connected)
    return app


if __name__ == "__main__":
    folder, port, count, size = sys.argv[1:]
    application = _application(Path(folder), Population(int(count), small=size == "small"))
    # It relays as the administrator, so it asks for the same certificate as the API server.
    serve(application, Path(folder), int(port), ssl.CERT_REQUIRED)
