"""The HTTPS server. Connections are handled on an event loop, and hooks run in threads."""

import asyncio
import hmac
import signal
import ssl
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.metadata import version

from aiohttp import web

from trimtab.admission.certificate_sources import Issued, Mounted
from trimtab.admission.conversion import (
    conversion_path,
    converted_kinds,
    inject_into_crds,
    reply_to,
)
from trimtab.admission.guards import guards_of
from trimtab.admission.handlers import answer
from trimtab.admission.metrics import Handler, WebhookMetrics
from trimtab.admission.registration import inject, path_of
from trimtab.config.setup import Setup
from trimtab.engine.approval import secret
from trimtab.engine.listers import Lister, LiveLister
from trimtab.errors import ApiError, ConfigError, Conflict, KnownError
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.startup import patiently
from trimtab.logs import Outage, log
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.versions import Versions

MAX_REVIEW_BYTES = 7 << 20
"""An update carries two objects of up to 3 MiB each."""
HOOK_SECONDS = 9
"""The API server waits for ten."""
REFRESH_SECONDS = 5.0
HEARTBEAT_SECONDS = 3

Answer = Callable[[Lister, JSON, Collection[ControllerSpec]], JSON]


class WebhookServer:
    def __init__(self, setup: Setup, api: Api, ready: threading.Event) -> None:
        self._setup = setup
        self._api = api
        self._ready = ready
        config = setup.config
        folder = config.webhook.cert_dir
        self._source = Mounted(folder, config.tls) if folder else Issued(api, config)
        self._refresh_every = min(REFRESH_SECONDS, config.webhook.certificate_lifetime / 20)
        self._hooks = ThreadPoolExecutor(config.threads, "hook")
        # Apart, since a hook that reads an object waits for its conversion.
        self._conversions = ThreadPoolExecutor(config.threads, "conversion")
        self.metrics = WebhookMetrics()
        self._serving = patiently(self._source.current)

    def run(self, heartbeat: Callable[[], None]) -> None:
        """Serve until SIGTERM or SIGINT, then finish the requests in hand."""
        asyncio.run(self._serve(heartbeat))

    async def _serve(self, heartbeat: Callable[[], None]) -> None:
        app = web.Application(client_max_size=MAX_REVIEW_BYTES)
        app.router.add_get("/version", _version)
        for spec in self._setup.controllers.values():
            for hook in spec.hooks:
                path = path_of(spec, hook)
                route = f"{path}.{{token}}" if hook.action == "sign" else path
                handler = self._handler(spec, partial(answer, hook))
                app.router.add_post(route, self.metrics.measured(path, handler))
            for guard in guards_of(self._setup, spec):
                handler = self._handler(spec, guard.answer)
                app.router.add_post(guard.path, self.metrics.measured(guard.path, handler))
        for versions in converted_kinds(self._setup):
            path = conversion_path(self._setup.config, versions)
            app.router.add_post(path, self.metrics.measured(path, self._converter(versions)))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=HOOK_SECONDS)
        await runner.setup()

        host, port = self._setup.config.webhook.host, self._setup.config.webhook.port
        listening = self._serving.context
        listening.sni_callback = self._use_newest_certificate
        try:
            await web.TCPSite(runner, host or None, port, ssl_context=listening).start()
        except OSError as error:
            raise ConfigError(f"cannot listen on {host}:{port}: {error.strerror}") from None
        log.info("webhook server started", port=port)
        threading.Thread(target=self._refresh_forever, name="certificates", daemon=True).start()

        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        beating = asyncio.create_task(self._beat_forever(heartbeat))
        await stop.wait()
        beating.cancel()
        self._ready.clear()
        await runner.cleanup()

    async def _beat_forever(self, heartbeat: Callable[[], None]) -> None:
        """By the way that a request takes, so that it stops when requests would."""
        while True:
            await asyncio.get_running_loop().run_in_executor(self._hooks, heartbeat)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    def _use_newest_certificate(
        self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object
    ) -> None:
        connection.context = self._serving.context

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

    def _refresh_forever(self) -> None:
        outage = Outage()
        while True:
            try:
                self._refresh()
                self._ready.set()
                outage.over()
                pause = self._refresh_every
            except Conflict:
                continue  # Another replica was injecting too.
            except ApiError as error:
                pause = min(outage.failed(error), self._refresh_every)
            except Exception:
                log.exception("could not refresh the certificate")
                pause = self._refresh_every
            time.sleep(pause)

    def _refresh(self) -> None:
        self._serving = self._source.current()
        signs = any(each.controller.authorization for each in self._setup.controllers.values())
        if self._serving.ca_bundle or signs:
            # Whoever mounts a certificate may have an injector of their own.
            overwrite = isinstance(self._source, Issued)
            inject_into_crds(self._api, self._setup, self._serving.ca_bundle, overwrite=overwrite)
            inject(self._api, self._setup, self._serving.ca_bundle, overwrite=overwrite)


def _is_ours(token: str, lister: Lister) -> bool:
    try:
        signer = secret.recent(lister.api, lister.spec.home).signer
    except KnownError as error:
        log.error("cannot read the signing key", error=str(error))
        return False
    return hmac.compare_digest(token.encode(errors="replace"), signer.path_token.encode())


async def _version(_: web.Request) -> web.Response:
    return web.Response(text=version("trimtab"))
