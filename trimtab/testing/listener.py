"""Serves the API server's calls to the test's own process, over HTTPS on loopback."""

import asyncio
import base64
import ssl
import threading
from collections.abc import Coroutine
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, NamedTuple, TypeVar

from aiohttp import web

from trimtab.admission.certificates import context_for, issue, new_authority
from trimtab.config.schema import Tls

T = TypeVar("T")

_HOST = "127.0.0.1"
_LIFETIME = timedelta(days=30)


class Listener:
    def __init__(self, application: web.Application) -> None:
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
        self.authority = _certificate().authority
        """In base64."""
        self.url = f"https://{_HOST}:{_run(self._listen())}"

    async def _listen(self) -> int:
        await self._runner.setup()
        await web.TCPSite(self._runner, _HOST, 0, ssl_context=_certificate().context).start()
        return int(self._runner.addresses[0][1])

    def close(self) -> None:
        _run(self._runner.cleanup())


class _Certificate(NamedTuple):
    context: ssl.SSLContext
    authority: str


@cache
def _certificate() -> _Certificate:
    now = datetime.now(UTC)
    authority = new_authority("trimtab-testing", now, _LIFETIME)
    leaf = issue(authority, _HOST, now, _LIFETIME, hosts=[_HOST])
    context = context_for(Tls(), leaf.certificate_pem, leaf.key_pem)
    return _Certificate(context, base64.b64encode(authority.certificate_pem).decode())


def _run(work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(work, _loop()).result()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="webhooks", daemon=True).start()
    return loop
