"""A loopback proxy before the sandbox's API server, which records requests and injects faults."""

import json
import re
import secrets
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import urllib3
import yaml

from trimtab import ApiError

FORWARDED_HEADERS = ("Accept", "Content-Type", "User-Agent")


class Request(NamedTuple):
    at: float
    method: str
    path: str
    agent: str

    @property
    def is_watch(self):
        return "watch=true" in self.path

    @property
    def is_list(self):
        return bool(re.search(r"[?&]limit=(?!1(&|$))", self.path))

    @property
    def is_write(self):
        return self.method != "GET"


class Proxy:
    """`fault(request)` gives None, a status, a delay, "lose reply", "hang" or "expired"."""

    def __init__(self, transport, directory):
        self.requests = []
        self.refusals = []
        """The API server's own: each a request and its status."""
        self.fault = lambda request: None
        self.delay = 0
        """Seconds that are added to each request, and to each event of a watch."""
        self.pods = None
        """If set, `pods(request, headers, body)` answers calls that are meant for a pod."""
        self.version = None
        """If set, the version of Kubernetes that it reports."""
        self.watches_flow = threading.Event()
        self.watches_flow.set()
        self.transport = transport
        self.token = secrets.token_hex(16)
        self.silenced_before = 0
        self.cut_before = 0
        self.closed = threading.Event()
        self.watches = set()

        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.proxy = self
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self.kubeconfig = directory / "proxy-kubeconfig"
        write_kubeconfig(
            self.kubeconfig, f"http://127.0.0.1:{self._server.server_port}", self.token
        )

    def once(self, fault, matches):
        """Inject a fault into the first request that matches. Returns a list that will hold it."""
        hit, lock = [], threading.Lock()

        def choose(request):
            with lock:
                if hit or not matches(request):
                    return None
                hit.append(request)
                return fault

        self.fault = choose
        return hit

    def lag(self):
        if self.delay:
            time.sleep(self.delay)

    def silence_watches(self):
        """The open watches say nothing more and never close, as behind a dead load balancer."""
        self.silenced_before = time.monotonic()

    def cut_watches(self):
        """End every watch that was asked for until now, even one that is still opening."""
        self.cut_before = time.monotonic()
        for upstream in list(self.watches):
            with suppress(ValueError, RuntimeError, OSError):
                upstream.shutdown()

    def writes(self):
        return [request for request in self.requests if request.is_write]

    def close(self):
        self.closed.set()
        self.watches_flow.set()
        self.cut_watches()
        self._server.shutdown()
        self._server.server_close()


class FleetProxy(Proxy):
    """Watchers renew their Leases through it too, which no test counts as a write."""

    def writes(self):
        return [r for r in super().writes() if not (r.method == "PUT" and "/leases/" in r.path)]

    def once(self, fault, matches):
        return super().once(fault, lambda r: "/leases/" not in r.path and matches(r))


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError | ApiError | urllib3.exceptions.HTTPError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        if proxy.token and self.headers.get("Authorization") != f"Bearer {proxy.token}":
            return self.refuse(401)
        request = Request(time.monotonic(), self.command, self.path, self.headers["User-Agent"])
        proxy.requests.append(request)
        proxy.lag()
        fault = proxy.fault(request)
        if isinstance(fault, int):
            return self.refuse(fault)
        if isinstance(fault, float):
            time.sleep(fault)
        if fault == "expired":
            return self.reply(200, b'{"type": "ERROR", "object": {"code": 410}}\n')
        if fault == "hang":
            return proxy.closed.wait()
        if proxy.pods and "/proxy/" in self.path:
            return self.reply(*proxy.pods(request, self.headers, body))
        if proxy.version and self.path.startswith("/version"):
            return self.reply(200, json.dumps({"gitVersion": proxy.version}).encode())

        headers = {name: self.headers[name] for name in FORWARDED_HEADERS if name in self.headers}
        if request.is_watch:
            upstream = proxy.transport.stream(self.path, headers, 600)
        else:
            upstream = proxy.transport.send(self.command, self.path, headers, body, 600)
        if upstream.status >= 400:
            proxy.refusals.append((request, upstream.status))
        if fault == "lose reply":
            self.close_connection = True
            return None
        if request.is_watch and upstream.status == 200:
            return self.stream(upstream, request, proxy)
        return self.reply(upstream.status, upstream.data, upstream.headers.get("Content-Type"))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def stream(self, upstream, request, proxy):
        proxy.watches.add(upstream)
        try:
            self.send_response(200)
            self.send_header("Content-Type", upstream.headers["Content-Type"])
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            if request.at < proxy.cut_before:
                raise ConnectionAbortedError
            while True:
                chunk = upstream.read1(1 << 16)
                proxy.lag()
                proxy.watches_flow.wait()
                if request.at < proxy.silenced_before:
                    proxy.closed.wait()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
                if not chunk:
                    return
        finally:
            proxy.watches.discard(upstream)
            upstream.close()

    def refuse(self, status):
        self.reply(status, json.dumps({"code": status, "message": f"injected {status}"}).encode())

    def reply(self, status, data, content_type=None):
        self.send_response(status)
        if content_type:
            self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def write_kubeconfig(path, server, token):
    document = {
        "clusters": [{"name": "test", "cluster": {"server": server}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    path.write_text(yaml.safe_dump(document))
