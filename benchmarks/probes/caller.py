"""Each Widget makes one call to another system, and then gets its status."""

import os

import aiohttp

from benchmarks.widgets import Widget, WidgetStatus
from trimtab import Context, Controller, Settings

callers = Controller("widget", Widget, spec_only=True, concurrency=10_000)


def session(settings: Settings) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(os.environ["VENDOR_URL"], connector=aiohttp.TCPConnector(limit=0))


@callers.reconcile
async def reconcile(widget: Widget, ctx: Context) -> None:
    async with ctx.client(session).get("/") as reply:
        await reply.read()
    ctx.set_status(widget, WidgetStatus(value=widget.spec.value))
