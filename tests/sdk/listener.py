"""An async controller whose facts are files, with a source of each kind that is told of them."""

import asyncio
from pathlib import Path

from trimtab import Controller, Denied, Key, Resource, Secret, Settings


class Echo(Resource, group="sdk.example", version="v1", status_subresource=False):
    status: dict[str, str] | None = None


class EchoSettings(Settings):
    folder: str


echoes = Controller("echo", Echo, settings=EchoSettings)


@echoes.reconcile
async def reconcile(echo, ctx):
    text = (Path(ctx.settings(EchoSettings).folder) / echo.name).read_text()
    if text == "hang":
        await asyncio.Event().wait()
    if text == "pry":
        ctx.get(Secret, "key")
    ctx.set_status(echo, {"text": text})


@echoes.validate(Echo, "echo.sdk.example")
async def validate(echo, review):
    await asyncio.sleep(0)
    if echo.name == "refused":
        raise Denied("not that one")


def messages(reader, inbox):
    """Each is acknowledged after its key."""
    settings = reader.settings(EchoSettings)
    for message in sorted(Path(settings.folder).glob(f"{inbox}/*")):
        if message.name == "crash":
            message.unlink()
            raise OSError(f"{inbox} broke")
        yield from ("text", Key("@sweep", "x"), Key(settings.namespaces[0], "a/b"), Key("", 1))
        yield Key(settings.namespaces[0], message.name)
        message.unlink()


@echoes.source
def threaded(reader, stop):
    while not stop.wait(0.05):
        yield from messages(reader, "threaded")


@echoes.source
async def awaited(reader, stop):
    while True:
        for key in messages(reader, "awaited"):
            yield key
        await asyncio.sleep(0.05)
