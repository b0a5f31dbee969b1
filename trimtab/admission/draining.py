"""Moves the API server off its kept-alive connections before the server closes them.

The API server does not retry, so a request that meets a closing connection is refused.
"""

import asyncio
import time

from aiohttp import web
from aiohttp.typedefs import Handler

QUIET_SECONDS = 0.5
MAX_SECONDS = 3
"""Where nothing sends new connections elsewhere, requests keep coming."""


class Drain:
    def __init__(self) -> None:
        self._has_begun = False
        self._last_used = -QUIET_SECONDS

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._last_used = time.monotonic()
        response = await handler(request)
        if self._has_begun:
            response.force_close()
        return response

    async def wait(self) -> None:
        self._has_begun = True
        deadline = time.monotonic() + MAX_SECONDS
        while (left := min(self._last_used + QUIET_SECONDS, deadline) - time.monotonic()) > 0:
            await asyncio.sleep(left)
