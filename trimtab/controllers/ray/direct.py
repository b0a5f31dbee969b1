"""One HTTP call to a pod, with a bound on its whole duration and size.

A socket's timeout bounds only each silence, so a reply that trickles could hold a thread for ever.
"""

import asyncio
from collections.abc import Mapping

MAX_REPLY_BYTES = 8 << 20


class Unanswered(Exception):
    """Ray is down or slow, or what it said is of no use."""


def send(
    method: str, url: str, headers: Mapping[str, str], body: bytes, seconds: float
) -> tuple[int, bytes]:
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(_send(method, url, headers, body, seconds))
    finally:
        loop.close()  # Unlike asyncio.run, this does not wait for a name lookup that hangs.


async def _send(
    method: str, url: str, headers: Mapping[str, str], body: bytes, seconds: float
) -> tuple[int, bytes]:
    import aiohttp  # Watchers load this module too, and would pay for the library in memory.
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
                    raise Unanswered(f"{url}: the reply is larger than 8 MiB")
            return response.status, bytes(data)
    except TimeoutError:
        raise Unanswered(f"{url}: no answer in {seconds:g} s") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise Unanswered(f"{url}: {type(error).__name__}") from None
