"""A watcher's side of the store: leading a controller, and feeding its streams."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import INDEX_NAMESPACE, Index
from trimtab.spec.streams import Stream
from trimtab.store import cache_entries
from trimtab.store.client import Store
from trimtab.store.status import About
from trimtab.tracing import is_tracing, span

# A script blocks all of Redis, the broker included, while it runs.
BATCH_ITEMS = 100
BATCH_BYTES = 1 << 20


class Position(NamedTuple):
    unfinished: bool
    """A list was begun and not completed, so the checkpoint cannot be resumed from."""
    resynced: int
    resyncs: int
    """Beat counts the resyncs that it asks for; the stream has done the first `resynced`."""
    checkpoint: str | None = None


class Observed(NamedTuple):
    body: JSON
    removed: bool = False


class CacheWriter:
    """Writes under a leader lock. Every method raises `LeaderLockLost` once that is lost."""

    def __init__(self, store: Store, spec: ControllerSpec) -> None:
        self.store = store
        self.spec = spec
        self._fence = {"controller": spec.name, "token": secrets.token_hex(8)}
        self._indexed = _where_indexed(spec)

    @classmethod
    def take(cls, store: Store, spec: ControllerSpec, holder: str) -> "CacheWriter | None":
        lead = cls(store, spec)
        facts = {"fingerprint": spec.fingerprint, **_described(spec, spec.streams)}
        return lead if lead.call("lead", holder=holder, permit=spec.root, **facts) else None

    def values_in(
        self, index: Index[Any], read_live: Callable[[Kind, Key], JSON | None]
    ) -> set[str]:
        """Index entries are not sealed, so an object's body vouches for each value."""
        values: set[str] = set()
        for stream in self.spec.streams_for(index.type.kind):
            request = self._fence | _naming(stream) | {"index": index.name}
            result, bodies = self.store.exchange("sample_index", request)
            for name, data in dict(zip(result["names"], bodies, strict=True)).items():
                body = cache_entries.opened(self.store.seal, stream.kind, name, data)
                body = body or read_live(stream.kind, Key.parse(name))
                if body and stream.matches(body):
                    entries = stream.index_entries(cache_entries.cacheable(stream.kind, body))
                    values.update(value for each, value in entries if each == index.name)
        return values

    def follow_also(self, named: Sequence[Stream]) -> None:
        """Replace the streams that were added at run time."""
        described = _described(self.spec, [*self.spec.streams, *named])
        self.call("set_streams", named=bool(named), **described)

    def renew(self) -> int:
        """Returns how many resyncs have been asked for."""
        return int(self.call("keep_leading")["resyncs"])

    def resign(self) -> None:
        self.call("resign")

    def start_over(self) -> None:
        self.call("start_over")

    def position(self, stream: Stream) -> Position:
        return Position(**self.call("position", stream=stream.id))

    def report(self, stream: Stream, problem: str | None) -> None:
        """Say what keeps a stream from being followed, or that the API server has just answered."""
        self.call("report", stream=stream.id, problem=problem)

    def mirror_pause(self, read: Callable[[], tuple[bool, dict[str, str]]]) -> None:
        edits = self.call("pause_edits")["edits"]
        paused, objects = read()
        self.call("mirror_pause", edits=edits, paused=paused, objects=objects)

    def deliver(self, stream: Stream, events: Sequence[Observed], checkpoint: str) -> None:
        """Store the events, enqueue their keys, then move the checkpoint."""
        *earlier, last = self._batches(stream, events, traced=is_tracing())
        for batch in earlier:
            self._send(stream, batch)
        self._send(stream, last, checkpoint=checkpoint)

    def relist(
        self, stream: Stream, pages: Iterable[tuple[Sequence[JSON], str]], position: Position
    ) -> None:
        """Replace a stream's contents. `pages` must be lazy, so that the list begins in here."""
        number = self.call("begin_list", stream=stream.id)["list"]
        resync = position.resyncs > position.resynced
        # Nothing that a first list finds is news, so real changes may overtake it.
        listing = {"list": number, "low": position.checkpoint is None}
        version = "0"
        for bodies, version in pages:  # noqa: B007
            for batch in self._batches(stream, [Observed(body) for body in bodies]):
                self._send(stream, batch, resync=resync, **listing)

        done = {"version": version, "resyncs": position.resyncs, **_naming(stream), **listing}
        done["indexed"] = self._indexed
        if stream.named and position.checkpoint is None:
            # No list shows what went between a reconcile's live read and the start of the watch.
            name = f"{stream.kind.api_version}/{stream.kind.name}"
            done["keys"] = [str(n.index.having(name)) for n in self.spec.controller.dynamic_watches]
        after = self.call("finish_list", **done).get("after")
        while after:
            after = self.call("finish_list", after=after, **done).get("after")

    def call(self, operation: str, **request: Any) -> JSON:
        return self.store.call(operation, **self._fence, **request)

    def _send(self, stream: Stream, batch: Sequence[tuple[JSON, bytes]], **more: Any) -> None:
        request = _naming(stream) | self._fence | more | {"indexed": self._indexed}
        request["items"] = [item for item, _ in batch]
        self.store.exchange("deliver", request, [body for _, body in batch])

    def _batches(
        self, stream: Stream, events: Sequence[Observed], *, traced: bool = False
    ) -> Iterator[list[tuple[JSON, bytes]]]:
        batch: list[tuple[JSON, bytes]] = []
        size = 0
        for event in events:
            if len(batch) == BATCH_ITEMS or size >= BATCH_BYTES:
                yield batch
                batch, size = [], 0
            item, body = self._item(stream, event)
            if traced and item["keys"]:
                item["traceparent"] = self._begin_trace(stream, item)
            batch.append((item, body))
            size += len(body)
        yield batch

    def _begin_trace(self, stream: Stream, item: JSON) -> str:
        attributes = {"trimtab.controller": self.spec.name, "trimtab.object": item["name"]}
        with span(f"watch {stream.kind.name}", "PRODUCER", attributes) as event:
            return event.traceparent

    def _item(self, stream: Stream, event: Observed) -> tuple[JSON, bytes]:
        body = cache_entries.cacheable(stream.kind, event.body)
        keys, inputs = stream.route(body)
        if event.removed:
            return cache_entries.identity_of(body) | {"keys": keys, "gone": "deleted"}, b""
        seal = self.store.seal
        item = cache_entries.present(stream, body) | {"keys": keys, "digest": seal.digest(inputs)}
        return item, b"" if stream.named else cache_entries.sealed(seal, stream.kind, body)


def _naming(stream: Stream) -> JSON:
    return {"stream": stream.id, "kind": _kind_key(stream), "noun": stream.kind.name}


def _kind_key(stream: Stream) -> str:
    """A stream without bodies must not share the place where others keep theirs."""
    return cache_entries.kind_key(stream.kind) + ("@named" if stream.named else "")


def _described(spec: ControllerSpec, streams: Sequence[Stream]) -> JSON:
    kind_keys = {stream.id: _kind_key(stream) for stream in streams}
    return {"streams": kind_keys, "about": About.of(spec, streams).model_dump_json()}


def _where_indexed(spec: ControllerSpec) -> JSON:
    """What Redis needs in order to turn `Index.having` into keys."""
    return {
        INDEX_NAMESPACE + index.name: {
            "name": index.name,
            "kind": cache_entries.kind_key(index.type.kind),
            "primary": index.type.kind == spec.controller.primary.kind,
            "streams": [stream.id for stream in spec.streams_for(index.type.kind)],
        }
        for index in spec.controller.indexes
    }
