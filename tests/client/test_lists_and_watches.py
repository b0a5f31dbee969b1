"""Pages that are bounded in bytes, and watches that are read in batches, by every route."""

import fcntl
import gzip
import json
import queue
import sys
import termios
import threading
import tracemalloc
from contextlib import ExitStack
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.client.servers import (
    Scripted,
    Socks,
    Tunnel,
    bare_certificate,
    listening,
    serving_context,
    write,
)
from tests.client.test_transport import ROOT, trusting
from trimtab import ConfigMap
from trimtab.errors import ApiError
from trimtab.kube import paging, watch
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.plan.recorder import Recorder
from trimtab.testing import eventually

KIND = ConfigMap.kind
every_route = pytest.mark.parametrize("served", ["", "http", "https", "socks5"], indirect=True)


def item(number, size=0):
    return {"metadata": {"name": str(number), "creationTimestamp": "2026"}, "data": "x" * size}


def event(number, size=0):
    return json.dumps({"type": "ADDED", "object": item(number, size)}).encode() + b"\n"


def numbers(bodies):
    return [int(body["metadata"]["name"]) for body in bodies]


class Lists(Scripted):
    """Lists objects of `server.sizes`. A watch gets `server.chunks`, up to an empty one or None."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, query = self.server, dict(parse_qsl(urlsplit(self.path).query))
        self.send_response(200)
        if "watch" in query:
            return self.stream(server.chunks)
        start, limit = int(query.get("continue", 0)), int(query["limit"])
        server.seen.append(limit)
        end = min(start + limit, len(server.sizes)) if server.obeys else len(server.sizes)
        items = [item(number, server.sizes[number]) for number in range(start, end)]
        metadata = {"continue": str(end)} if end < len(server.sizes) else {}
        body = json.dumps({"metadata": metadata, "items": items}, separators=(",", ":")).encode()
        if server.compress:
            assert self.headers["Accept-Encoding"] == "gzip"
            body = server.compress(body)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)
        return None

    def stream(self, chunks):
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.close_connection = True
        while (chunk := chunks.get()) is not None:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            chunks.task_done()
            if not chunk:
                return


@pytest.fixture
def served(request, tmp_path):
    scheme, cluster = getattr(request, "param", ""), {}
    tls = serving_context(tmp_path, bare_certificate("a", ROOT))
    with ExitStack() as stack:
        server = stack.enter_context(listening(Lists, tls, obeys=True, compress=gzip.compress))
        if scheme:
            handler = Socks if scheme == "socks5" else Tunnel
            proxy = listening(handler, tls if scheme == "https" else None, login="a:b")
            cluster["proxy-url"] = f"{scheme}://a:b@{stack.enter_context(proxy).address}"
        server.api = Api(Transport(trusting(ROOT, server, tmp_path, **cluster)))
        server.chunks = queue.Queue()
        yield server
        server.chunks.put(None)


@pytest.fixture
def small_bounds(monkeypatch):
    monkeypatch.setattr(paging, "MAX_PAGE_BYTES", 100_000)
    monkeypatch.setattr(paging, "_AIMED_BYTES", 75_000)
    monkeypatch.setattr(paging, "MAX_OBJECT_BYTES", 1 << 20)
    monkeypatch.setattr(watch, "MAX_OBJECT_BYTES", 1 << 20)


@every_route
@pytest.mark.parametrize("compress", [gzip.compress, None])
def test_pages_shrink_for_large_objects_and_grow_again(served, small_bounds, compress):
    served.sizes, served.compress = [20_000] * 10 + [300_000] + [0] * 2000, compress
    pages = [page.items for page in Recorder(served.api).api.pages(KIND)]
    assert numbers(body for page in pages for body in page) == list(range(2011))
    assert all(len(page) == 1 or len(json.dumps(page)) < 100_000 for page in pages)
    assert (served.seen[0], served.seen[-1]) == (250, 500)
    assert served.seen[1] in (2, 3)


def test_a_server_that_ignores_the_limit_is_read_up_to_the_ceiling(served, small_bounds):
    served.sizes, served.obeys = [100] * 2000, False
    assert (len(served.api.list(KIND)), served.seen) == (2000, [250, 1])
    served.sizes = [2000] * 1000
    with pytest.raises(ApiError, match="page of configmaps is larger than 1 MiB"):
        served.api.list(KIND)


def test_gzip_is_not_undone_past_the_bound(served, small_bounds):
    packed = gzip.compress(bytes(30 << 20), 1)
    served.sizes, served.compress = [], lambda _: packed
    tracemalloc.start()
    try:
        with pytest.raises(ApiError, match="larger than"):
            served.api.list(KIND)
        assert tracemalloc.get_traced_memory()[1] < 5 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("spoil", [lambda b: b[:-4], lambda b: b + b"x", lambda b: b[1:]])
def test_spoilt_gzip_is_no_answer(served, spoil):
    served.sizes, served.compress = [1], lambda body: spoil(gzip.compress(body))
    with pytest.raises(ApiError, match="gzip"):
        served.api.list(KIND)


def test_size_is_a_maximum_and_no_page_is_kept(served):
    served.sizes = [0] * 6
    pages = served.api.pages(KIND, size=2)
    first, unshared = next(pages).items, []
    assert sys.getrefcount(first) == sys.getrefcount(unshared)
    assert [len(page.items) for page in pages] == [2, 2]


def test_a_plain_http_proxy_is_told_the_url_and_our_login(tmp_path):
    with listening(Scripted) as proxy:
        cluster = {"server": "http://127.0.0.1:1", "proxy-url": f"http://a:b@{proxy.address}"}
        assert Api(Transport(write(tmp_path / "config", cluster))).list(KIND) == []
    (seen,) = proxy.seen
    assert (seen["Host"], seen["Proxy-Authorization"]) == ("127.0.0.1:1", "Basic YTpi")


@every_route
def test_a_batch_is_all_that_has_arrived_and_close_ends_the_wait(served):
    opened = served.api.watch(KIND, "1", 30)
    batches, sent = opened.batches(), [*map(event, range(40)), event(40)[:9]]
    for chunk in sent:
        served.chunks.put(chunk)
    served.chunks.join()
    connection = opened._stream._connection
    eventually(lambda: unread(connection) >= on_the_wire(sent))
    assert numbers(each.body for each in next(batches)) == list(range(40))
    served.chunks.put(event(40)[9:])
    assert numbers(each.body for each in next(batches)) == [40]
    threading.Timer(0.01, opened.close).start()
    assert list(batches) == []


def unread(connection):
    return int.from_bytes(fcntl.ioctl(connection, termios.FIONREAD, bytes(4)), sys.byteorder)


def on_the_wire(chunks):
    """Each has its length, two line ends, and the 22 bytes of a TLS 1.3 record."""
    return sum(len(chunk) + len(f"{len(chunk):x}") + 4 + 22 for chunk in chunks)


@pytest.mark.parametrize(
    ("last", "said"),
    [
        ([b'{"type": "ERROR", "object": {"code": 410, "message": "too old"}}\n'], "too old"),
        ([b"[]\n"], "not an event"),
        ([b"{", None], "closed before"),
        ([b"x" * 600_000] * 2, "larger than 1 MiB"),
    ],
)
def test_an_error_comes_after_the_events_before_it(served, small_bounds, last, said):
    for chunk in (event(0) + event(1) + last[0], *last[1:]):
        served.chunks.put(chunk)
    batches = served.api.watch(KIND, "1", 30).batches()
    assert numbers(each.body for each in next(batches)) == [0, 1]
    with pytest.raises(ApiError, match=said):
        next(batches)


def test_a_batch_is_bounded_unless_one_event_is_larger(served, monkeypatch):
    monkeypatch.setattr(watch, "BATCH_BYTES", 20_000)
    for chunk in (b"".join(event(n, 1000) for n in range(200)), event(200, 500_000), b""):
        served.chunks.put(chunk)
    batches = list(served.api.watch(KIND, "1", 30).batches())
    assert numbers(each.body for batch in batches for each in batch) == list(range(201))
    assert max(map(len, batches)) < 40


def test_a_silent_watch_times_out(served):
    stream = served.api.transport.follow("/a?watch=true", {}, 30)
    stream._timeout = 0.01
    with pytest.raises(ApiError, match="timed out"):
        list(watch.Watch(stream, KIND, served.api.transport))
