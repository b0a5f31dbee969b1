"""A small HTTP server in a background thread."""

import socket
import ssl
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any, NamedTuple

from trimtab.config.schema import host_and_port
from trimtab.errors import ConfigError
from trimtab.logs import log


class Response(NamedTuple):
    status: int
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


Route = Callable[[str], Response]
"""Takes the request's Authorization header."""


def serve(
    address: str, routes: Mapping[str, Route], tls: Callable[[], ssl.SSLContext] | None = None
) -> None:
    host, port = host_and_port(address)
    is_dual = host in ("", "::") and socket.has_dualstack_ipv6()

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            route = routes.get(self.path.partition("?")[0], lambda _: Response(404, b"not found\n"))
            status, body, content_type = route(self.headers.get("Authorization", ""))
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if is_dual or ":" in host else socket.AF_INET

        def server_bind(self) -> None:
            if is_dual:
                self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            # Not HTTPServer's, which waits for a DNS lookup that nothing uses.
            TCPServer.server_bind(self)

        def finish_request(self, request: Any, client_address: Any) -> None:
            if tls is None:
                return super().finish_request(request, client_address)
            # In the request's own thread, where a slow handshake holds up nobody.
            request.settimeout(Handler.timeout)
            with tls().wrap_socket(request, server_side=True) as secured:
                return super().finish_request(secured, client_address)

        def handle_error(self, request: Any, client_address: Any) -> None:
            log.debug("a request failed", address=address, exc_info=True)

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        raise ConfigError(f"cannot listen on {address}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, args=(60,), name="http", daemon=True).start()
