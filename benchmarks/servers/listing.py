"""Gets, lists and watches of a collection, as the API server answers them."""

import asyncio
import gzip
import re
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import orjson
from aiohttp import web

from benchmarks.servers.population import FIRST_VERSION, Collection, Record
from trimtab.kube.selectors import Selector

GZIP_ABOVE_BYTES = 128 * 1024
BOOKMARK_SECONDS = 1
POLL_SECONDS = 0.02
EVENTS_PER_WRITE = 50
_FIELDS: Mapping[str, Callable[[Record], str]] = {
    "metadata.name": lambda record: record.name,
    "metadata.namespace": lambda record: record.template.namespace,
    "spec.nodeName": lambda record: record.node_name,
    "status.phase": lambda record: record.phase,
}


class _Query:
    def __init__(self, request: web.Request) -> None:
        self.metadata_only = "as=PartialObjectMetadata" in request.headers.get("Accept", "")
        self._namespace = request.match_info.get("namespace")
        self._labels = Selector.of(request.query.get("labelSelector", ""))
        self._fields = re.findall(r"([\w.]+)(!?)==?([^,]*)", request.query.get("fieldSelector", ""))
        if any(name not in _FIELDS for name, _, _ in self._fields):
            raise web.HTTPBadRequest(text=f"the stand-in selects only by {', '.join(_FIELDS)}")

    def selects(self, record: Record) -> bool:
        return (
            self._namespace in (None, record.template.namespace)
            and self._labels.matches({"metadata": {"labels": record.template.labels}})
            and all((_FIELDS[f](record) == value) != bool(no) for f, no, value in self._fields)
        )


class Endpoint:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._snapshots: dict[int, list[Record]] = {}

    async def get(self, request: web.Request) -> web.Response:
        query, record = _Query(request), self._collection.records.get(request.match_info["name"])
        if not (record and query.selects(record)):
            raise web.HTTPNotFound
        return web.Response(
            body=record.render(query.metadata_only), content_type="application/json"
        )

    async def list_or_watch(self, request: web.Request) -> web.StreamResponse:
        if request.query.get("watch") in ("true", "1"):
            return await self._watch(request)
        query, limit = _Query(request), int(request.query.get("limit", 0)) or None
        token = request.query.get("continue") or f"{self._collection.version}-0"
        version, offset = map(int, token.split("-"))
        if version not in self._snapshots:
            self._snapshots[version] = list(self._collection.records.values())
        records = self._snapshots[version]
        matching = (n for n in range(offset, len(records)) if query.selects(records[n]))
        chosen = list(islice(matching, limit))
        metadata = {"resourceVersion": str(version)}
        if len(chosen) == limit and chosen[-1] + 1 < len(records):
            metadata["continue"] = f"{version}-{chosen[-1] + 1}"
        items = b",".join(records[n].render(query.metadata_only) for n in chosen)
        page = {"metadata": metadata, "items": orjson.Fragment(b"[%s]" % items)}
        body, headers = orjson.dumps(self._type(query, "List") | page), {}
        if "gzip" in request.headers.get("Accept-Encoding", "") and len(body) > GZIP_ABOVE_BYTES:
            body = await asyncio.to_thread(gzip.compress, body, 1)
            headers["Content-Encoding"] = "gzip"
        return web.Response(body=body, headers=headers, content_type="application/json")

    def _type(self, query: _Query, suffix: str = "") -> dict[str, str]:
        if query.metadata_only:
            return {"apiVersion": "meta.k8s.io/v1", "kind": f"PartialObjectMetadata{suffix}"}
        return {"apiVersion": "v1", "kind": self._collection.kind + suffix}

    async def _watch(self, request: web.Request) -> web.StreamResponse:
        query, version = _Query(request), int(request.query.get("resourceVersion") or 0)
        if version < FIRST_VERSION:
            raise web.HTTPBadRequest(text="the stand-in watches only from the version of a list")
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request)
        ends = time.monotonic() + int(request.query.get("timeoutSeconds", 1800))
        told, told_at = version, time.monotonic()
        while (now := time.monotonic()) < ends:
            until = min(version + EVENTS_PER_WRITE, self._collection.version)
            if events := list(self._events(query, version, until)):
                told, told_at = events[-1][0], now
                await response.write(b"".join(line for _, line in events))
            elif told < version and now > told_at + BOOKMARK_SECONDS:
                told, told_at = version, now
                mark = self._type(query) | {"metadata": {"resourceVersion": str(version)}}
                await response.write(_line(b"BOOKMARK", orjson.dumps(mark)))
            await asyncio.sleep(0 if until > version else POLL_SECONDS)
            version = until
        return response

    def _events(self, query: _Query, after: int, until: int) -> Iterator[tuple[int, bytes]]:
        changes = self._collection.changes[after - FIRST_VERSION : until - FIRST_VERSION]
        for version, change in enumerate(changes, after + 1):
            old, new = (each if each and query.selects(each) else None for each in change)
            if record := new or old:
                verb = b"DELETED" if not new else b"MODIFIED" if old else b"ADDED"
                body = record._replace(version=version).render(query.metadata_only)
                yield version, _line(verb, body)


def _line(verb: bytes, body: bytes) -> bytes:
    return b'{"type":"%s","object":%s}\n' % (verb, body)
