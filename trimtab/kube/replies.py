"""Reads an HTTP reply from a socket: whole, up to a bound, or as it arrives."""

import os
import select
import socket
import ssl
import threading
import weakref
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import httptools

_GZIP = 16 + zlib.MAX_WBITS
_MAX_REFUSAL_BYTES = 1 << 20


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """With names in lower case. The values of a repeated one are joined by commas."""
    data: bytes
    is_whole: bool = True
    """False if the body passed the caller's bound, and `data` is only its start."""


class Reader:
    """Parses one reply. Raises `OSError`."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._parser = httptools.HttpResponseParser(self)
        self._chunks: list[bytes] = []
        self.status = 0
        self.headers: dict[str, str] = {}
        self.is_complete = self.is_reusable = False

    def reply(self, max_bytes: int | None) -> Reply:
        try:
            if max_bytes is not None:
                return self._up_to(max_bytes)
            while not self.is_complete:
                self.receive()
            return Reply(self.status, self.headers, self.take())
        finally:
            del self._parser  # It refers back to us, and would keep the body until a collection.

    def _up_to(self, max_bytes: int) -> Reply:
        self.read_head()
        is_gzip = self.headers.get("content-encoding") == "gzip"
        gzip = zlib.decompressobj(_GZIP) if is_gzip else None
        pieces, room = [], max_bytes
        while True:
            try:
                piece = gzip.decompress(self.take(), room + 1) if gzip else self.take()
            except zlib.error:
                raise ConnectionError("the reply is not the gzip that it claims to be") from None
            pieces.append(piece)
            room -= len(piece)
            if room < 0:
                return Reply(self.status, self.headers, b"".join(pieces), is_whole=False)
            if gzip and (gzip.unused_data or (self.is_complete and not gzip.eof)):
                raise ConnectionError("the reply and its gzip do not end together")
            if self.is_complete:
                return Reply(self.status, self.headers, b"".join(pieces))
            self.receive()

    def read_head(self) -> None:
        while self.status < 200:
            self.receive()

    def receive(self) -> int:
        """Reads from the socket once, and returns how many bytes came."""
        if data := self._connection.recv(1 << 16):
            try:
                self._parser.feed_data(data)
            except (httptools.HttpParserError, httptools.HttpParserUpgrade):
                raise ConnectionError("the reply is not HTTP") from None
        elif self._ends_with_connection():
            self.is_complete = True
        else:
            raise ConnectionError("the connection closed before the reply was complete")
        return len(data)

    def take(self) -> bytes:
        """What has been received of the body since the last call."""
        data = b"".join(self._chunks)
        self._chunks.clear()
        return data

    def _ends_with_connection(self) -> bool:
        framing = {"content-length", "transfer-encoding"}
        return self.status >= 200 and framing.isdisjoint(self.headers)

    def on_header(self, name: bytes, value: bytes) -> None:
        key, text = _header_name(name), value.decode("latin-1")
        self.headers[key] = f"{self.headers[key]}, {text}" if key in self.headers else text

    def on_headers_complete(self) -> None:
        self.status = self._parser.get_status_code()

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        self.is_complete = self.status >= 200
        self.is_reusable = self.is_complete and self._parser.should_keep_alive()


@lru_cache(maxsize=64)
def _header_name(name: bytes) -> str:
    return name.decode("latin-1").lower()


class Stream:
    """A reply that goes on arriving. It owns its connection, and raises `OSError`."""

    def __init__(self, connection: socket.socket, timeout: float) -> None:
        self._connection = connection
        self._timeout = timeout
        self._closing = threading.Lock()
        self._close = weakref.finalize(self, connection.close)
        self._error: OSError | None = None
        self._reader = Reader(connection)
        self._reader.read_head()
        self.status, self.headers = self._reader.status, self._reader.headers
        self.data = b""
        """The body of a refusal, after which there is nothing to read."""
        if self.status >= 300:
            self.data = self._reader.reply(_MAX_REFUSAL_BYTES).data
            self.close()
        else:
            # Only a read can tell whether TLS has more: a poll does not see into its buffers.
            connection.settimeout(0)

    def read(self, about: int) -> bytes:
        """All that has arrived, up to about so many bytes. It waits for some, or for the end."""
        while True:
            self._receive_arrived(about)
            if data := self._reader.take():
                return data
            if self._error:
                raise self._error
            if self._reader.is_complete:
                return b""
            if not is_readable(self._connection, self._timeout):
                raise TimeoutError("timed out")

    def _receive_arrived(self, room: int) -> None:
        try:
            while room > 0 and not (self._reader.is_complete or self._error):
                room -= self._reader.receive()
        except (BlockingIOError, ssl.SSLWantReadError):
            pass
        except OSError as error:
            self._error = error  # What came before it is delivered first.

    def interrupt(self) -> None:
        """Ends a `read` in another thread."""
        with self._closing, suppress(OSError):
            if self._close.alive:
                # By its descriptor, so as not to touch the TLS state that the reader is using.
                with socket.socket(fileno=os.dup(self._connection.fileno())) as plain:
                    plain.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._closing:
            self._close()


def is_readable(connection: socket.socket, within: float) -> bool:
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(within * 1000))
