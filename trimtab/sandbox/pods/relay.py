"""Carries TCP connections from one socket to another, and so between namespaces."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

CONNECT_SECONDS = 5


class Listener:
    """Hands each connection to `serve` in a thread of its own, and closes it afterwards."""

    def __init__(self, listening: socket.socket, serve: Callable[[socket.socket], None]) -> None:
        self._socket = listening
        self._serve = serve
        self._closed = False
        in_background(self._accept)

    def _accept(self) -> None:
        with self._socket:
            while not self._closed:
                try:
                    in_background(self._handle, self._socket.accept()[0])
                except OSError:
                    time.sleep(0.05)  # Closed, or out of descriptors for now.

    def _handle(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            self._serve(client)

    def close(self) -> None:
        self._closed = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


def dial(host: str, port: int) -> socket.socket:
    connection = socket.create_connection((host, port), CONNECT_SECONDS)
    connection.settimeout(None)
    return connection


def splice(client: socket.socket, server: socket.socket) -> None:
    """Returns when both directions have ended, having closed `server`."""
    with server:
        replies = in_background(_copy, server, client)
        _copy(client, server)
        replies.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    try:
        if sink.family != socket.AF_UNIX:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def in_background(function: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
