"""Controllers that call the vendor as an Order says: `plain` on threads, the others async."""

import asyncio
import os
import time
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import urlencode

import aiohttp
import urllib3

from trimtab import Backoff, ConfigMap, Controller, Limit, Model, Resource, Settings

PACED = Limit("paced", qps=10)
NARROW = Limit("narrow", concurrency=2)
BOTH = Limit("both", qps=20, burst=2, concurrency=3)
LIMITS = {each.name: each for each in (PACED, NARROW, BOTH)}


class OrderSpec(Model):
    version: int = 0
    limit: str = ""
    account: str = ""
    calls: int = 1
    seconds: float = 0
    gate: str = ""
    fails_until: int = 0
    blocks: float = 0
    """For so many seconds after its call, without an `await`."""
    fault: str = ""


class OrderStatus(Model):
    version: int
    attempt: int


class Order(Resource, group="test.trimtab.example", version="v1"):
    spec: OrderSpec
    status: OrderStatus | None = None


class CallerSettings(Settings):
    url: str
    folder: Path


def pool(settings):
    return urllib3.PoolManager(maxsize=16, retries=False)


class Session:
    """Notes when it is made and closed."""

    def __init__(self, settings):
        self._log = settings.folder / f"session-{os.getpid()}"
        self.http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self._note("made")

    async def close(self):
        await self.http.close()
        self._note("closed")

    def _note(self, what):
        with self._log.open("a") as log:
            log.write(what + "\n")


def url_of(order, ctx):
    spec = order.spec
    query = urlencode({"account": spec.account, "seconds": spec.seconds, "gate": spec.gate})
    return f"{ctx.settings(CallerSettings).url}/{order.name}?{query}"


def limited(order, ctx):
    spec = order.spec
    return ctx.limit(LIMITS[spec.limit], key=spec.account) if spec.limit else nullcontext()


def conclude(order, ctx):
    if ctx.attempt < order.spec.fails_until:
        raise KeyError("host")
    ctx.apply(ConfigMap(metadata={"name": order.name}, data={"v": str(order.spec.version)}))
    if not order.status or order.status.version != order.spec.version:
        ctx.set_status(order, OrderStatus(version=order.spec.version, attempt=ctx.attempt))


def on_a_thread(order, ctx):
    answered = 0
    while answered < order.spec.calls:
        with limited(order, ctx) as call:
            reply = ctx.client(pool).request("GET", url_of(order, ctx))
            if reply.status == 429:
                call.hold_off(reply.headers.get("Retry-After"))
            answered += reply.status == 200
    conclude(order, ctx)


async def on_the_loop(order, ctx):
    answered = 0
    while answered < order.spec.calls:
        session = ctx.client(Session)
        async with limited(order, ctx) as call, session.http.get(url_of(order, ctx)) as reply:
            if reply.status == 429:
                call.hold_off(reply.headers.get("Retry-After"))
            answered += reply.status == 200
    time.sleep(order.spec.blocks)
    while order.spec.fault == "ignore cancellation":
        try:
            await asyncio.sleep(3600)
        except asyncio.CancelledError:
            continue
    conclude(order, ctx)


def caller(name, reconcile):
    controller = Controller(
        name,
        Order,
        owns=[ConfigMap],
        selector=f"team={name}",
        settings=CallerSettings,
        spec_only=True,
        concurrency=100,
        backoff=Backoff(first=0.3, longest=1),
        limits=[*LIMITS.values()],
    )
    controller.reconcile(reconcile)
    return controller


plain = caller("plain", on_a_thread)
awaiting = caller("awaiting", on_the_loop)
blocker = caller("blocker", on_the_loop)
