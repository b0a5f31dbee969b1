"""Requests with a whole reply, for less CPU than urllib3's own way takes.

urllib3 still connects and verifies. But a request goes out in one write and is parsed in C, which
matters because a worker's threads fight for the interpreter after every system call.
"""

import re
import select
import socket
import time
import weakref
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import httptools
from urllib3 import HTTPConnectionPool

SURELY_OPEN_SECONDS = 0.05
_UNSAFE_IN_HEAD = re.compile(r"[^ -~\x80-\xff]")


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    """With names in lower case. The values of a repeated one are joined by commas."""
    data: bytes


class Connections:
    """Shared between threads. Raises `OSError`, or an error of urllib3's while it connects."""

    def __init__(self, pool: HTTPConnectionPool, authority: str, most_idle: int) -> None:
        self._pool = pool
        self._authority = authority
        self._most_idle = most_idle
        self._idle: deque[tuple[socket.socket, float]] = deque()
        # In a reference cycle, __del__ might run after the sockets' own, which warn.
        weakref.finalize(self, _close_all, self._idle)

    def exchange(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes,
        connect_timeout: float,
        timeout: float,
    ) -> Reply:
        lines = [
            f"{method} {target} HTTP/1.1",
            f"Host: {self._authority}",
            f"Content-Length: {len(body)}",
            *(f"{name}: {value}" for name, value in headers.items()),
        ]
        if " " in target or not target.isascii() or _UNSAFE_IN_HEAD.search("".join(lines)):
            raise OSError("the request's path or a header has a character that HTTP forbids")
        connection = self._take_idle() or self._connect(connect_timeout)
        try:
            if connection.gettimeout() != timeout:
                connection.settimeout(timeout)
            head = "\r\n".join([*lines, "", ""]).encode("latin-1")
            reply, reusable = _ask(connection, head + body)
        except BaseException:
            connection.close()
            raise
        if reusable and len(self._idle) < self._most_idle:
            self._idle.append((connection, time.monotonic()))
        else:
            connection.close()
        return reply

    def _take_idle(self) -> socket.socket | None:
        while True:
            try:
                connection, since = self._idle.pop()
            except IndexError:
                return None
            if time.monotonic() - since < SURELY_OPEN_SECONDS or not _has_spoken(connection):
                return connection
            connection.close()

    def _connect(self, timeout: float) -> socket.socket:
        made = self._pool._new_conn()
        made.timeout = timeout
        made.connect()
        connection: socket.socket = made.sock  # type: ignore[attr-defined]
        return connection


def _close_all(idle: deque[tuple[socket.socket, float]]) -> None:
    # A copy, because at exit other threads may still be making requests.
    for connection, _ in idle.copy():
        connection.close()


def _has_spoken(connection: socket.socket) -> bool:
    """Between requests, all that a server can say is goodbye."""
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(0))


def _ask(connection: socket.socket, request: bytes) -> tuple[Reply, bool]:
    """The reply, and whether the connection can carry another request."""
    try:
        connection.sendall(request)
    except (BrokenPipeError, ConnectionResetError):
        # A server may refuse a large body before it has read it.
        return _Reader().read(connection)[0], False
    return _Reader().read(connection)


class _Reader:
    def __init__(self) -> None:
        self._headers: dict[str, str] = {}
        self._chunks: list[bytes] = []
        self._status = 0
        self._complete = self._reusable = False

    def read(self, connection: socket.socket) -> tuple[Reply, bool]:
        self._parser = httptools.HttpResponseParser(self)
        try:
            while not self._complete:
                if data := connection.recv(1 << 16):
                    self._parser.feed_data(data)
                elif self._ends_with_connection():
                    break
                else:
                    raise ConnectionError("the connection closed before the reply was complete")
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            raise ConnectionError("the reply is not HTTP") from None
        finally:
            del self._parser  # It refers back to us, and would keep the body until a collection.
        return Reply(self._status, self._headers, b"".join(self._chunks)), self._reusable

    def _ends_with_connection(self) -> bool:
        framing = {"content-length", "transfer-encoding"}
        return self._status >= 200 and framing.isdisjoint(self._headers)

    def on_header(self, name: bytes, value: bytes) -> None:
        key, text = name.decode("latin-1").lower(), value.decode("latin-1")
        self._headers[key] = f"{self._headers[key]}, {text}" if key in self._headers else text

    def on_headers_complete(self) -> None:
        self._status = self._parser.get_status_code()

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        self._complete = self._status >= 200
        self._reusable = self._complete and self._parser.should_keep_alive()
