"""Requests for less CPU than urllib3's own way takes; benchmarks/http_clients.py compares them.

urllib3 still connects and verifies. But a request goes out in one write and is parsed in C, which
matters because a worker's threads fight for the interpreter after every system call.
"""

import socket
import time
import weakref
from collections import deque
from collections.abc import Callable, Mapping

from trimtab.kube.replies import Reader, Reply, Stream, is_readable

CONNECT_SECONDS = 5.0
SURELY_OPEN_SECONDS = 0.05
_CONTROL_CHARACTERS = bytes([*range(0x20), 0x7F])
_FORBIDDEN = "the request's path or a header has a character that HTTP forbids"


class Connections:
    """Shared between threads. Raises `OSError`, or whatever `connect` does."""

    def __init__(
        self, connect: Callable[[float], socket.socket], always: Mapping[str, str], most_idle: int
    ) -> None:
        """`connect` is given a timeout. Every request has the headers in `always`."""
        self._connect = connect
        self._always = [f"{name}: {value}" for name, value in always.items()]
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
        timeout: float,
        max_bytes: int | None = None,
    ) -> Reply:
        """With `max_bytes`, gzip is undone, and reading stops once the body is larger than that."""
        request = self._head(method, target, headers, len(body)) + body
        connection = self._take(timeout)
        reader = Reader(connection)
        try:
            is_sent = _send(connection, request)
            reply = reader.reply(max_bytes)
        except BaseException:
            connection.close()
            raise
        if is_sent and reader.is_reusable and len(self._idle) < self._most_idle:
            self._idle.append((connection, time.monotonic()))
        else:
            connection.close()
        return reply

    def follow(self, target: str, headers: Mapping[str, str], timeout: float) -> Stream:
        request = self._head("GET", target, headers, 0)
        connection = self._take(timeout)
        try:
            _send(connection, request)
            return Stream(connection, timeout)
        except BaseException:
            connection.close()
            raise

    def _head(self, method: str, target: str, headers: Mapping[str, str], length: int) -> bytes:
        lines = [f"{method} {target} HTTP/1.1", *self._always, f"Content-Length: {length}"]
        lines += map(": ".join, headers.items())
        lines.append("\r\n")
        try:
            head = "\r\n".join(lines).encode("latin-1")
        except UnicodeEncodeError:
            raise OSError(_FORBIDDEN) from None
        controls = len(head) - len(head.translate(None, _CONTROL_CHARACTERS))
        # Each line's own end accounts for two.
        if controls != 2 * len(lines) or " " in target or not target.isascii():
            raise OSError(_FORBIDDEN)
        return head

    def _take(self, timeout: float) -> socket.socket:
        connection = self._take_idle() or self._connect(min(timeout, CONNECT_SECONDS))
        if connection.gettimeout() != timeout:
            connection.settimeout(timeout)
        return connection

    def _take_idle(self) -> socket.socket | None:
        while True:
            try:
                connection, since = self._idle.pop()
            except IndexError:
                return None
            # Between requests, all that a server can say is goodbye.
            if time.monotonic() - since < SURELY_OPEN_SECONDS or not is_readable(connection, 0):
                return connection
            connection.close()


def _close_all(idle: deque[tuple[socket.socket, float]]) -> None:
    # A copy, because at exit other threads may still be making requests.
    for connection, _ in idle.copy():
        connection.close()


def _send(connection: socket.socket, request: bytes) -> bool:
    try:
        connection.sendall(request)
    except (BrokenPipeError, ConnectionResetError):
        return False  # A server may refuse a large body before it has read it, and say why.
    return True
