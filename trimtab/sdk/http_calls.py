"""One HTTP call to a server that is not trusted, with a bound on its whole duration and size.

A socket's timeout bounds only each silence, so a reply that trickles could hold a thread for ever.
"""

import asyncio
from collections.abc import Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor

from trimtab.aio.portal import blocking_long
from trimtab.errors import NoAnswer
from trimtab.kube.proxy import MAX_REPLY_BYTES, TOO_LARGE


@blocking_long
def http_call(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes = b"",
    seconds: float = 10,
) -> tuple[int, bytes]:
    """Send one request, for the status and body of its reply. Ask `ctx.may` before a change.

    Raises `NoAnswer` unless a whole reply of at most 8 MiB arrives within `seconds`. The URL is
    sent as it is, so quote its parts. It follows no redirect and uses no proxy.
    """
    # In a thread of its own, since an event loop may be running in this one.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_run, _call(method, url, headers or {}, body, seconds)).result()


def _run(call: Coroutine[None, None, tuple[int, bytes]]) -> tuple[int, bytes]:
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(call)
    finally:
        loop.close()  # Unlike asyncio.run, this does not wait for a name lookup that hangs.


async def _call(
    method: str, url: str, headers: Mapping[str, str], body: bytes, seconds: float
) -> tuple[int, bytes]:
    import aiohttp  # Every role loads this module, and would pay for the library in memory.
    import yarl

    data = bytearray()
    try:
        async with (
            asyncio.timeout(seconds),
            aiohttp.ClientSession(headers=headers) as session,
            session.request(
                method, yarl.URL(url, encoded=True), data=body or None, allow_redirects=False
            ) as response,
        ):
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > MAX_REPLY_BYTES:
                    raise NoAnswer(TOO_LARGE)
            return response.status, bytes(data)
    except TimeoutError:
        raise NoAnswer(f"no answer in {seconds:g} s") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise NoAnswer(type(error).__name__) from None
