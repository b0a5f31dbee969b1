"""A watcher's side of the store: leading a controller, and feeding its streams."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from trimtab.kube.codec import JSON, decode
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import INDEX_NAMESPACE, Index
from trimtab.spec.streams import Stream
from trimtab.store import cache_entries
from trimtab.store.client import Store
from trimtab.store.maintenance import Maintenance
from trimtab.store.status import About
from trimtab.tracing import is_tracing, span

# A script blocks all of Redis, the broker included, while it runs.
BATCH_ITEMS = 100
BATCH_BYTES = 1 << 20
BATCH_KEYS = 2000

Batch = Sequence[tuple[JSON, bytes]]


class NotLeading(NamedTuple):
    retry_in: float
    """Seconds until the leader lock could be free."""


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
    def take(cls, store: Store, spec: ControllerSpec, holder: str) -> "CacheWriter | NotLeading":
        lead = cls(store, spec)
        facts = {"fingerprint": spec.fingerprint, **_described(spec, spec.streams)}
        while "must_collect" in (
            got := lead.call("lead", holder=holder, permit=spec.root, **facts)
        ):
            Maintenance(store).collect_epochs()
        return lead if "leading" in got else NotLeading(got["retry_in"] / 1000)

    def values_in(
        self, index: Index[Any], read_live: Callable[[Kind, Key], JSON | None]
    ) -> set[str]:
        """Index entries are not sealed, so an object's body vouches for each value."""
        values: set[str] = set()
        for stream in self.spec.streams_for(index.type.kind):
            for name, data in dict(self._samples(stream, index.name)).items():
                plain = cache_entries.opened(self.store.seal, stream, name, data)
                if plain and not stream.kind.is_secret:  # Whose annotations are not stored.
                    body = decode(plain)
                else:
                    body = read_live(stream.kind, Key.parse(name))
                if body and stream.holds(body := stream.shown(body)):
                    entries = stream.index_entries(body)
                    values.update(value for each, value in entries if each == index.name)
        return values

    def _samples(self, stream: Stream, index: str) -> Iterator[tuple[str, bytes]]:
        is_wide = index == cache_entries.WIDE_INDEX
        request = self._fence | _naming(stream) | {"index": index, "every": is_wide}
        result: JSON = {"after": None}
        while "after" in result:
            result, bodies = self.store.exchange(
                "sample_index", request | {"after": result["after"]}
            )
            yield from zip(result["names"], bodies, strict=True)
        if "has_wide" in result and not is_wide:
            yield from self._samples(stream, cache_entries.WIDE_INDEX)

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
        """Also finishes what an earlier delivery left to expand."""
        found = self.call("position", stream=stream.id)
        self._expand(found)
        found.pop("expanding", None)
        return Position(**found)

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
            self._send(stream, batch, checkpoint=batch[-1][0]["version"])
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
            del bodies  # Or two pages would be in memory at once.

        done = {"version": version, "resyncs": position.resyncs, **_naming(stream), **listing}
        done["indexed"] = self._indexed
        if stream.named and position.checkpoint is None:
            # No list shows what went between a reconcile's live read and the start of the watch.
            name = f"{stream.kind.api_version}/{stream.kind.name}"
            done["keys"] = [str(n.index.having(name)) for n in self.spec.controller.dynamic_watches]
        step: JSON = {"after": None}
        while "after" in step:
            step = self.call("finish_list", after=step["after"], **done)
            self._expand(step)

    def call(self, operation: str, **request: Any) -> JSON:
        return self.store.call(operation, **self._fence, **request)

    def _send(self, stream: Stream, batch: Batch, **more: Any) -> None:
        request = _naming(stream) | self._fence | more | {"indexed": self._indexed}
        while True:
            request["items"] = [item for item, _ in batch]
            result, _ = self.store.exchange("deliver", request, [body for _, body in batch])
            self._expand(result)
            if not (batch := batch[result["took"] :]):
                return

    def _expand(self, result: JSON) -> None:
        while "expanding" in result:
            result = self.call("expand", indexed=self._indexed)

    def _batches(
        self, stream: Stream, events: Sequence[Observed], *, traced: bool = False
    ) -> Iterator[Batch]:
        batch: list[tuple[JSON, bytes]] = []
        size = keys = 0
        for event in events:
            if len(batch) == BATCH_ITEMS or size >= BATCH_BYTES or keys >= BATCH_KEYS:
                yield batch
                batch, size, keys = [], 0, 0
            item, body = self._item(stream, event)
            if traced and item.get("keys"):
                item["traceparent"] = self._begin_trace(stream, item)
            batch.append((item, body))
            size += len(body)
            keys += sum(len(item.get(part, ())) for part in ("keys", "entries", "amounts"))
        yield batch

    def _begin_trace(self, stream: Stream, item: JSON) -> str:
        attributes = {"trimtab.controller": self.spec.name, "trimtab.object": item["name"]}
        with span(f"watch {stream.kind.name}", "PRODUCER", attributes) as event:
            return event.traceparent

    def _item(self, stream: Stream, event: Observed) -> tuple[JSON, bytes]:
        body, seal = stream.shown(event.body), self.store.seal
        item = cache_entries.identity_of(body)
        keys, inputs = stream.route(body)
        if keys:
            item["keys"] = cache_entries.bounded_keys(keys, self.spec)
        if event.removed:
            return item | {"gone": "deleted"}, b""
        if stream.totals and (amounts := cache_entries.in_digits(stream.amounts(body))):
            item["amounts"] = amounts
        is_cached = stream.keeps(body)
        if is_cached or keys or "amounts" in item:
            item["digest"] = seal.digest(inputs)
        if not is_cached:
            return item | {"uncached": True}, b""
        item["entries"] = cache_entries.bounded_entries(stream.index_entries(body))
        plain = b"" if stream.named else cache_entries.encoded(body)
        return item, cache_entries.sealed(seal, stream, item["name"], plain)


def _naming(stream: Stream) -> JSON:
    return {"stream": stream.id, "kind": cache_entries.kind_key(stream), "noun": stream.kind.name}


def _described(spec: ControllerSpec, streams: Sequence[Stream]) -> JSON:
    kind_keys = {stream.id: cache_entries.kind_key(stream) for stream in streams}
    return {"streams": kind_keys, "about": About.of(spec, streams).model_dump_json()}


def _where_indexed(spec: ControllerSpec) -> JSON:
    """What Redis needs in order to expand a key that stands for many."""
    primary = spec.controller.primary.kind

    def among(kind: Kind) -> JSON:
        streams = {each.id: cache_entries.kind_key(each) for each in spec.streams_for(kind)}
        return {"primary": kind == primary, "streams": list(streams.items())}

    indexes = spec.controller.indexes
    found = {INDEX_NAMESPACE + e.name: among(e.type.kind) | {"name": e.name} for e in indexes}
    return found | {cache_entries.ALL_IN: among(primary)}
