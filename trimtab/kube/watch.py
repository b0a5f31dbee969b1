"""The events of one watch connection."""

from collections.abc import Iterator
from typing import NamedTuple

from trimtab.errors import ApiError
from trimtab.kube.codec import JSON, decode
from trimtab.kube.kinds import Kind
from trimtab.kube.paging import MAX_OBJECT_BYTES, typed
from trimtab.kube.replies import Stream
from trimtab.kube.transport import Transport

BATCH_BYTES = 1 << 20


class WatchEvent(NamedTuple):
    type: str
    body: JSON
    size: int


class Watch:
    """Iterate in one thread, and once; `close` may be called from another."""

    def __init__(self, stream: Stream, kind: Kind, transport: Transport) -> None:
        self._stream = stream
        self._kind = kind
        self._transport = transport
        self._closed = False

    def __iter__(self) -> Iterator[WatchEvent]:
        for lines in self._lines():
            yield from map(self._event, lines)

    def batches(self) -> Iterator[list[WatchEvent]]:
        """Each is all that has arrived, up to about `BATCH_BYTES`, and is never empty.

        Only the first event is waited for. An error is raised after the events before it.
        """
        for lines in self._lines():
            events = []
            try:
                for line in lines:
                    events.append(self._event(line))
            except ApiError:
                if events:
                    yield events
                raise
            yield events

    def close(self) -> None:
        self._closed = True
        self._stream.interrupt()

    def _lines(self) -> Iterator[list[bytes]]:
        unfinished = bytearray()
        try:
            while not self._closed and (data := self._stream.read(BATCH_BYTES)):
                first, *others = data.split(b"\n")
                unfinished += first
                if len(unfinished) > MAX_OBJECT_BYTES:
                    most = f"{MAX_OBJECT_BYTES >> 20} MiB"
                    raise ApiError(f"a watch event of {self._kind.resource} is larger than {most}")
                if others:
                    first, unfinished = bytes(unfinished), bytearray(others.pop())
                    if lines := list(filter(None, (first, *others))):
                        yield lines
        except OSError as error:
            if not self._closed:
                raise self._transport.failure(error) from None
        finally:
            self._stream.close()

    def _event(self, line: bytes) -> WatchEvent:
        try:
            event = decode(line)
            change, body = event["type"], event["object"]
            if change != "ERROR":
                return WatchEvent(change, typed(body, self._kind), len(line))
        except (ValueError, KeyError, TypeError):
            raise ApiError(f"a watch of {self._kind.resource} sent what is not an event") from None
        raise ApiError(body.get("message", "the watch failed"), body.get("code", 500))
