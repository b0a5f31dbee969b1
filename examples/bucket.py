"""An external resource with a finalizer: each Bucket is kept in a storage service.

trimtab dev --load examples/bucket.py
"""

import json
from collections.abc import Iterable
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import urllib3
from pydantic import Field

from trimtab import JSON, Context, Controller, Model, Requeue, Resource, Settings

DRIFT_SECONDS = 300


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


buckets = Controller("bucket", Bucket, settings=BucketSettings)


@buckets.reconcile
def reconcile(bucket: Bucket, ctx: Context) -> Requeue:
    # The name follows from the object. One that the service chose would be lost, and its bucket
    # leaked, by a crash before the status is written.
    storage, wanted = ctx.client(Storage), {"quota": bucket.spec.quota_gigabytes}
    if storage.get(bucket.uid) != wanted and ctx.may("create or resize the bucket"):
        storage.put(bucket.uid, wanted)
    ctx.set_status(bucket, BucketStatus(id=bucket.uid))
    return Requeue(after=DRIFT_SECONDS)  # No event tells of a change in the service.


@buckets.finalize("example.com/bucket")
def finalize(bucket: Bucket, ctx: Context) -> None:
    """If this raises, the Bucket stays, and it is tried again."""
    if ctx.may("delete the bucket"):
        ctx.client(Storage).delete(bucket.uid)


class Storage:
    def __init__(self, settings: BucketSettings) -> None:
        self._url = settings.url
        self._pool = urllib3.PoolManager(timeout=10, retries=False)

    def get(self, name: str) -> JSON | None:
        reply = self._send("GET", name, 200, 404)
        return reply.json() if reply.status == 200 else None

    def put(self, name: str, body: JSON) -> None:
        self._send("PUT", name, 200, body=body)

    def delete(self, name: str) -> None:
        self._send("DELETE", name, 200, 404)  # An earlier try may have removed it.

    def _send(
        self, method: str, name: str, *expected: int, body: JSON | None = None
    ) -> urllib3.BaseHTTPResponse:
        reply = self._pool.request(method, f"{self._url}/buckets/{name}", json=body)
        if reply.status not in expected:
            raise ConnectionError(f"the storage service answered {method} with {reply.status}")
        return reply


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
