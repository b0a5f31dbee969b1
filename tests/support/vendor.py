"""Another system's API on loopback. Its log of calls owes nothing to Trimtab."""

import asyncio
import threading
import time
from dataclasses import dataclass

from aiohttp import web


@dataclass
class Call:
    name: str
    account: str
    connection: int
    start: float
    end: float | None = None
    retry_after: float = 0


class Vendor:
    """`GET /NAME?account=A&seconds=S&gate=G` is answered after S seconds, once G is open."""

    def __init__(self):
        self.log, self.open_gates = [], {""}
        self.retry_after = {}
        """By account: the next call is answered with 429, and these seconds."""
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._runner = self._await(self._serve())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def calls(self, prefix=""):
        return [each for each in self.log if each.name.startswith(prefix)]

    def under_way(self, prefix=""):
        return [each for each in self.calls(prefix) if each.end is None]

    def close(self):
        self._await(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _await(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _serve(self):
        # A call whose client has gone is over, as it is behind any real server's proxy.
        server = web.Server(self._answer, handler_cancellation=True)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
        return runner

    async def _answer(self, request):
        account, port = (
            request.query.get("account", ""),
            request.transport.get_extra_info("peername")[1],
        )
        call = Call(request.path[1:], account, port, time.monotonic())
        self.log.append(call)
        try:
            if seconds := self.retry_after.pop(account, 0):
                call.retry_after = seconds
                return web.Response(status=429, headers={"Retry-After": str(seconds)})
            await asyncio.sleep(float(request.query.get("seconds", 0)))
            while request.query.get("gate", "") not in self.open_gates:
                await asyncio.sleep(0.05)
            return web.Response()
        finally:
            call.end = time.monotonic()


def most_beyond_rate(calls, qps):
    """In any stretch of time, how many more calls began than the rate alone allows."""
    most = level = last = 0
    for start in sorted(each.start for each in calls):
        level, last = max(level - (start - last) * qps, 0) + 1, start
        most = max(most, level)
    return most
