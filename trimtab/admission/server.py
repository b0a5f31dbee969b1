"""The HTTPS server, and the upkeep of its certificate."""

import asyncio
import ssl
import threading
import time
from collections.abc import Callable

from aiohttp import web

from trimtab.admission.certificate_sources import Issued, Mounted
from trimtab.admission.conversion import (
    inject_into_crds,
)
from trimtab.admission.draining import Drain
from trimtab.admission.metrics import WebhookMetrics
from trimtab.admission.registration import inject
from trimtab.admission.routes import Routes
from trimtab.config.setup import Setup
from trimtab.errors import ApiError, ConfigError, Conflict
from trimtab.kube.client import Api
from trimtab.kube.startup import patiently
from trimtab.logs import Outage, log
from trimtab.spec.hooks import MAX_TIMEOUT

REFRESH_SECONDS = 5.0
HEARTBEAT_SECONDS = 3


class WebhookServer:
    def __init__(self, setup: Setup, api: Api, ready: threading.Event) -> None:
        self._setup = setup
        self._api = api
        self._ready = ready
        config = setup.config
        folder = config.webhook.cert_dir
        self._source = Mounted(folder, config.tls) if folder else Issued(api, config)
        self._refresh_every = min(REFRESH_SECONDS, config.webhook.certificate_lifetime / 20)
        self._routes = Routes(setup, api)
        self.metrics = WebhookMetrics()
        self._serving = patiently(self._source.current)

    def run(self, heartbeat: Callable[[], None], stop: threading.Event) -> None:
        """Serve until `stop` is set, then finish the requests in hand."""
        asyncio.run(self._serve(heartbeat, stop))

    async def _serve(self, heartbeat: Callable[[], None], stop: threading.Event) -> None:
        application, drain = self._routes.application(self.metrics), Drain()
        application.middlewares.append(drain.middleware)
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=MAX_TIMEOUT)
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

        beating = asyncio.create_task(self._beat_forever(heartbeat))
        await asyncio.to_thread(stop.wait)
        beating.cancel()
        self._ready.clear()
        await drain.wait()
        await runner.cleanup()

    async def _beat_forever(self, heartbeat: Callable[[], None]) -> None:
        """By the way that a request takes, so that it stops when requests would."""
        while True:
            await self._routes.await_free_threads()
            heartbeat()
            await asyncio.sleep(HEARTBEAT_SECONDS)

    def _use_newest_certificate(
        self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object
    ) -> None:
        connection.context = self._serving.context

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
