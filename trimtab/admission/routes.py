"""All that the webhook server answers, apart from how it listens."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

from aiohttp import web

from trimtab.admission.conversion import (
    conversion_path,
    converted_kinds,
    reply_to,
)
from trimtab.admission.endpoints import endpoints_of
from trimtab.admission.metrics import Handler, WebhookMetrics
from trimtab.config.setup import Setup
from trimtab.kube.client import Api
from trimtab.spec.versions import Versions

MAX_REVIEW_BYTES = 7 << 20
"""An update carries two objects of up to 3 MiB each."""


class Routes:
    """Requests are handled on an event loop, and authors' functions run in threads."""

    def __init__(self, setup: Setup, api: Api) -> None:
        self._setup = setup
        self._endpoints = list(endpoints_of(setup, api))
        self._conversions = ThreadPoolExecutor(setup.config.threads, "conversion")

    def application(self, metrics: WebhookMetrics) -> web.Application:
        app = web.Application(client_max_size=MAX_REVIEW_BYTES)
        app.router.add_get("/version", _version)
        for each in self._endpoints:
            app.router.add_post(each.route, metrics.measured(each.path, each.handle))
        for versions in converted_kinds(self._setup):
            path = conversion_path(self._setup.config, versions)
            app.router.add_post(path, metrics.measured(path, self._converter(versions)))
        return app

    async def await_free_threads(self) -> None:
        """Returns once a request for any hook could have begun."""
        for each in self._endpoints:
            await each.in_a_thread(lambda: None)

    def close(self) -> None:
        for each in self._endpoints:
            each.close()
        self._conversions.shutdown(wait=False, cancel_futures=True)

    def _converter(self, versions: Versions) -> Handler:
        async def handle(http: web.Request) -> web.Response:
            loop, review = asyncio.get_running_loop(), await http.read()
            reply = await loop.run_in_executor(self._conversions, reply_to, versions, review)
            if reply is None:
                return web.Response(status=400, text="expected a ConversionReview with a request\n")
            return web.Response(body=reply, content_type="application/json")

        return handle


async def _version(_: web.Request) -> web.Response:
    return web.Response(text=version("trimtab"))
