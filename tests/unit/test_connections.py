"""Replies that an API server seldom gives, but that whatever stands before it may."""

import gc
import socket
import threading
from functools import partial

import pytest

from trimtab.kube import connections
from trimtab.kube.connections import Connections

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


class Server:
    """Each script is the replies on one connection, which is then closed."""

    def __init__(self, *scripts):
        self._listener = socket.create_server(("127.0.0.1", 0))
        port = self._listener.getsockname()[1]
        connect = partial(socket.create_connection, ("127.0.0.1", port))
        self._client = Connections(connect, {"Host": "api.example"}, 4)
        self.requests, self.hung_up = [], threading.Semaphore(0)
        threading.Thread(target=self._serve, args=(scripts,), daemon=True).start()

    def _serve(self, scripts):
        with self._listener:
            for replies in scripts:
                with self._listener.accept()[0] as connection:
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    for reply in replies:
                        self.requests.append(connection.recv(1 << 16))
                        for byte in reply:
                            connection.send(bytes([byte]))
                self.hung_up.release()

    def ask(self, target="/a", timeout=30, **headers):
        return self._client.exchange("POST", target, headers, b"{}", timeout)


@pytest.mark.parametrize(
    "reply",
    [
        OK,
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\nok",
        b"HTTP/1.1 100 Continue\r\n\r\n" + OK,
    ],
)
def test_each_way_to_end_a_reply(reply):
    answer = Server([reply]).ask()
    assert (answer.status, answer.data) == (200, b"ok")


@pytest.mark.parametrize(
    "reply",
    [b"", OK[:-1], b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n", b"\x15"],
)
def test_a_reply_that_is_cut_short_or_not_http_is_no_answer(reply):
    with pytest.raises(ConnectionError):
        Server([reply]).ask()


def test_a_connection_is_reused_until_the_server_is_done_with_it(monkeypatch):
    monkeypatch.setattr(connections, "SURELY_OPEN_SECONDS", 0)
    closing = OK.replace(b"OK\r\n", b"OK\r\nConnection: close\r\nRetry-After: 3\r\n")
    server = Server([OK, OK], [closing], [OK])
    assert server.ask(Accept="x").data == server.ask().data == b"ok"
    assert server.hung_up.acquire(timeout=30)
    assert server.ask().headers["retry-after"] == "3"
    assert server.ask().data == b"ok"
    head = b"POST /a HTTP/1.1\r\nHost: api.example\r\nContent-Length: 2\r\nAccept: x\r\n\r\n"
    assert server.requests[0] == head + b"{}"


def test_a_connection_that_timed_out_is_never_reused():
    server = Server([b"", b""], [OK])
    with pytest.raises(TimeoutError):
        server.ask(timeout=0.05)
    assert server.ask().data == b"ok"


@pytest.mark.parametrize(
    "given",
    [
        *({"target": text} for text in ("/a HTTP/1.0", "/a\n", "/é")),
        *({"Agent": text} for text in ("a\r\nInjected: 1", "\n", "\0", "\x7f", "€")),
    ],
)
def test_text_cannot_break_out_of_the_path_or_a_header(given):
    with pytest.raises(OSError, match="HTTP forbids"):
        Server().ask(**given)


def test_idle_connections_are_closed_without_a_warning_when_their_owner_is_collected(recwarn):
    gc.collect()
    server = Server([OK])
    client, server._client = server._client, None
    client.cycle = client
    gc.collect(0)  # A full collection finalizes the youngest objects before these.
    assert client.exchange("POST", "/a", {}, b"{}", 30).status == 200
    del client
    gc.collect()
    assert [str(each.message) for each in recwarn] == []
