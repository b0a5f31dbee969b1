"""Calls to another system, under a limit: each Bucket is kept in a storage service.

trimtab dev --load examples/bucket.py
"""

import json
from collections.abc import Iterable
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import aiohttp
from pydantic import Field

from trimtab import JSON, Backoff, Context, Controller, Limit, Model, Requeue, Resource, Settings

DRIFT_SECONDS = 300
STORAGE = Limit("storage", qps=10, burst=5, concurrency=5)
"""What the service allows us, however many workers there are."""


class BucketSpec(Model):
    quota_gigabytes: int = Field(default=1, ge=1)


class BucketStatus(Model):
    id: str


class Bucket(Resource, group="example.com", version="v1"):
    spec: BucketSpec
    status: BucketStatus | None = None


class BucketSettings(Settings):
    url: str = ""
    """Of the storage service."""

    def lacks(self) -> str | None:
        return None if self.url else "set controllers.bucket.url in the config file"


buckets = Controller(
    "bucket",
    Bucket,
    settings=BucketSettings,
    limits=[STORAGE],
    spec_only=True,
    backoff=Backoff(first=1, longest=120),
)


@buckets.reconcile
async def reconcile(bucket: Bucket, ctx: Context) -> Requeue:
    # The name follows from the object. One that the service chose would be lost, and its bucket
    # leaked, by a crash before the status is written.
    storage, wanted = ctx.client(Storage), {"quota": bucket.spec.quota_gigabytes}
    found = await storage.call(ctx, "GET", bucket.uid)
    if found != wanted and ctx.may("create or resize the bucket"):
        await storage.call(ctx, "PUT", bucket.uid, wanted)
    ctx.set_status(bucket, BucketStatus(id=bucket.uid))
    return Requeue(after=DRIFT_SECONDS)  # No event tells of a change in the service.


@buckets.finalize("example.com/bucket")
async def finalize(bucket: Bucket, ctx: Context) -> None:
    """If this raises, the Bucket stays, and it is tried again."""
    if ctx.may("delete the bucket"):
        await ctx.client(Storage).call(ctx, "DELETE", bucket.uid)


class Storage:
    """Each process has one, so all its passes share a pool of connections."""

    def __init__(self, settings: BucketSettings) -> None:
        self._url = settings.url
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(10))

    async def call(
        self, ctx: Context, method: str, name: str, body: JSON | None = None
    ) -> JSON | None:
        """Returns the bucket, or `None` if there is none."""
        url = f"{self._url}/buckets/{name}"
        while True:
            async with (
                ctx.limit(STORAGE) as call,
                self._session.request(method, url, json=body) as reply,
            ):
                if reply.status == 429:
                    call.hold_off(reply.headers.get("Retry-After"))
                elif reply.status == 200:
                    return dict(await reply.json())
                elif reply.status == 404 and method != "PUT":
                    return None
                else:
                    raise ConnectionError(f"the service answered {method} with {reply.status}")

    async def close(self) -> None:
        await self._session.close()


@buckets.dev_settings
def dev_settings(folder: Path, url: str) -> JSON:
    return {"url": url}


@buckets.dev_service
def stand_in(folder: Path) -> WSGIApplication:
    """Plays the storage service in development and in tests, with a file for each bucket."""

    def serve(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        file = folder / f"{Path(request['PATH_INFO']).name}.json"
        if request["REQUEST_METHOD"] == "PUT":
            body = request["wsgi.input"].read(int(request["CONTENT_LENGTH"]))
            file.write_text(json.dumps(json.loads(body)))
        if not file.exists():
            respond("404 Not Found", [])
            return []
        content = file.read_bytes()
        if request["REQUEST_METHOD"] == "DELETE":
            file.unlink()
        respond("200 OK", [("Content-Type", "application/json")])
        return [content]

    return serve
