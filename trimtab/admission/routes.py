"""All that the webhook server answers, apart from how it listens."""

import asyncio
import hmac
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.metadata import version

from aiohttp import web

from trimtab.admission.conversion import (
    conversion_path,
    converted_kinds,
    reply_to,
)
from trimtab.admission.guards import guards_of
from trimtab.admission.handlers import answer
from trimtab.admission.metrics import Handler, WebhookMetrics
from trimtab.admission.registration import path_of
from trimtab.config.setup import Setup
from trimtab.engine.approval import secret
from trimtab.engine.listers import Lister, LiveLister
from trimtab.errors import KnownError
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, decode, encode
from trimtab.logs import log
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.versions import Versions

MAX_REVIEW_BYTES = 7 << 20
"""An update carries two objects of up to 3 MiB each."""
HOOK_SECONDS = 9
"""The API server waits for ten."""

Answer = Callable[[Lister, JSON, Collection[ControllerSpec]], JSON]


class Routes:
    """Requests are handled on an event loop, and authors' functions run in threads."""

    def __init__(self, setup: Setup, api: Api) -> None:
        self._setup = setup
        self._api = api
        self._hooks = ThreadPoolExecutor(setup.config.threads, "hook")
        # Apart, since a hook that reads an object waits for its conversion.
        self._conversions = ThreadPoolExecutor(setup.config.threads, "conversion")

    def application(self, metrics: WebhookMetrics) -> web.Application:
        app = web.Application(client_max_size=MAX_REVIEW_BYTES)
        app.router.add_get("/version", _version)
        for spec in self._setup.controllers.values():
            for hook in spec.hooks:
                path = path_of(spec, hook)
                route = f"{path}.{{token}}" if hook.action == "sign" else path
                handler = self._handler(spec, partial(answer, hook))
                app.router.add_post(route, metrics.measured(path, handler))
            for guard in guards_of(self._setup, spec):
                handler = self._handler(spec, guard.answer)
                app.router.add_post(guard.path, metrics.measured(guard.path, handler))
        for versions in converted_kinds(self._setup):
            path = conversion_path(self._setup.config, versions)
            app.router.add_post(path, metrics.measured(path, self._converter(versions)))
        return app

    async def await_free_threads(self) -> None:
        """Returns once a request for any hook could have begun."""
        await asyncio.get_running_loop().run_in_executor(self._hooks, lambda: None)

    def close(self) -> None:
        self._hooks.shutdown(wait=False, cancel_futures=True)
        self._conversions.shutdown(wait=False, cancel_futures=True)

    def _converter(self, versions: Versions) -> Handler:
        async def handle(http: web.Request) -> web.Response:
            loop, review = asyncio.get_running_loop(), await http.read()
            reply = await loop.run_in_executor(self._conversions, reply_to, versions, review)
            if reply is None:
                return web.Response(status=400, text="expected a ConversionReview with a request\n")
            return web.Response(body=reply, content_type="application/json")

        return handle

    def _handler(self, spec: ControllerSpec, respond: Answer) -> Handler:
        async def handle(http: web.Request) -> web.Response:
            try:
                request = dict(decode(await http.read())["request"])
            except (ValueError, KeyError, TypeError):
                request = {}
            if not request.keys() >= {"uid", "operation"}:
                return web.Response(status=400, text="expected an AdmissionReview with a request\n")
            deadline = time.monotonic() + HOOK_SECONDS
            lister = LiveLister(
                spec, replace(self._api, user_agent=spec.user_agent, deadline=deadline)
            )
            loop = asyncio.get_running_loop()
            token = http.match_info.get("token")  # Only the routes of signing hooks have one.
            if token is not None and not await loop.run_in_executor(
                self._hooks, _is_ours, token, lister
            ):
                raise web.HTTPNotFound
            fleet = self._setup.controllers.values()
            response = await loop.run_in_executor(self._hooks, respond, lister, request, fleet)
            review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
            return web.Response(
                body=encode(review | {"response": response}), content_type="application/json"
            )

        return handle


def _is_ours(token: str, lister: Lister) -> bool:
    try:
        signer = secret.recent(lister.api, lister.spec.home).signer
    except KnownError as error:
        log.error("cannot read the signing key", error=str(error))
        return False
    return hmac.compare_digest(token.encode(errors="replace"), signer.path_token.encode())


async def _version(_: web.Request) -> web.Response:
    return web.Response(text=version("trimtab"))
