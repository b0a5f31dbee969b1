"""`http_call`, against a loopback server that misbehaves."""

import asyncio
import socket
import threading
import time
from contextlib import contextmanager, suppress
from itertools import chain, repeat

import pytest

from trimtab import NoAnswer, http_call

OK = b"HTTP/1.1 200 OK\r\n"


@contextmanager
def serving(chunks, pause=0):
    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.recv(65536)
            for chunk in chunks:
                connection.sendall(chunk)
                time.sleep(pause)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"


def test_a_redirect_is_not_followed():
    with serving([b"HTTP/1.1 302 Found\r\nLocation: /b\r\nContent-Length: 2\r\n\r\nhi"]) as url:
        assert http_call("GET", url, seconds=30) == (302, b"hi")


def test_a_reply_that_trickles_is_cut_off():
    trickle = chain([OK + b"\r\n"], repeat(b"."))
    with serving(trickle, 0.02) as url, pytest.raises(NoAnswer, match="no answer in"):
        http_call("GET", url, seconds=0.3)


@pytest.mark.parametrize(
    ("chunks", "complaint"),
    [
        (chain([OK + b"\r\n"], repeat(b"." * 65536)), "larger than 8 MiB"),
        ([b"SSH-2.0\r\n\r\n"], "ClientResponseError"),
        ([OK + b"Content-Length: 9\r\n\r\nhalf"], "ClientPayloadError"),
    ],
)
def test_rubbish_is_no_answer(chunks, complaint):
    with serving(chunks) as url, pytest.raises(NoAnswer, match=complaint):
        http_call("GET", url, seconds=30)


def test_headers_that_trickle_are_cut_off():
    trickle = chain([OK + b"Slow: "], repeat(b"."))
    with serving(trickle, 0.02) as url, pytest.raises(NoAnswer, match="no answer in"):
        http_call("GET", url, seconds=0.3)


def test_an_error_quotes_nothing_of_the_url():
    with serving([]) as url, pytest.raises(NoAnswer) as refusal:
        http_call("POST", f"{url}?token=private", body=b"x", seconds=30)
    assert "private" not in str(refusal.value)


def test_it_works_inside_a_running_event_loop():
    async def reconcile(url):
        return http_call("GET", url, seconds=30)

    with serving([OK + b"Content-Length: 2\r\n\r\nhi"]) as url:
        assert asyncio.run(reconcile(url)) == (200, b"hi")
