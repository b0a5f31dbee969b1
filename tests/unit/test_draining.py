import asyncio

from aiohttp import ClientSession, web
from aiohttp.test_utils import TestServer

from trimtab.admission.draining import Drain


def test_a_draining_server_answers_and_asks_its_client_to_connect_again():
    async def connection_headers():
        drain = Drain()
        application = web.Application(middlewares=[drain.middleware])

        async def answer(_):
            return web.Response()

        application.router.add_get("/", answer)
        async with TestServer(application) as server, ClientSession() as client:

            async def ask():
                async with client.get(server.make_url("/")) as reply:
                    return reply.status, reply.headers.get("Connection")

            before = await ask()
            await drain.wait()
            return before, await ask()

    assert asyncio.run(connection_headers()) == ((200, None), (200, "close"))
