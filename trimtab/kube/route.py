"""Connections to one API server, under one client certificate, direct or through a proxy."""

import socket
import ssl
from collections.abc import Mapping
from functools import partial
from http.client import HTTPException
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3

from trimtab.kube.connections import CONNECT_SECONDS, Connections
from trimtab.kube.kubeconfig import Server
from trimtab.kube.replies import Reply, Stream
from trimtab.kube.tls import ClientCertificate, client_context

POOL_SIZE = 64
# As often as client-go probes, which keeps a quiet watch open through a load balancer.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 9}
_SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, name), value)
        for name, value in _KEEP_ALIVE.items()
        if hasattr(socket, name)
    ),
]


class Route:
    """Shared between threads. Requests raise `OSError`, or an error of urllib3's."""

    def __init__(self, server: Server, certificate: ClientCertificate | None) -> None:
        self.made_for = server, certificate
        url = urlsplit(server.url)
        options: dict[str, Any] = {"maxsize": POOL_SIZE, "socket_options": _SOCKET_OPTIONS}
        if url.scheme == "https":
            context = client_context(server.authority, certificate, verified=server.verified)
            options |= {"ssl_context": context, "cert_reqs": context.verify_mode}
            options |= {"server_hostname": server.name} if server.name else {}
        self._pool = _manager(server, options).connection_from_url(server.url)
        # Plain HTTP is not tunnelled: the proxy is told the whole URL.
        is_forwarded = url.scheme == "http" and server.proxy.lower().startswith("http")
        self._prefix = server.url if is_forwarded else url.path
        always = {"Host": url.netloc, **(self._pool.proxy_headers if is_forwarded else {})}
        connect = partial(_connect, self._pool, is_tls=url.scheme == "https")
        self._connections = Connections(connect, always, POOL_SIZE)

    def send(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes | None,
        timeout: float,
        max_bytes: int | None,
    ) -> Reply:
        target = self._prefix + target
        return self._connections.exchange(method, target, headers, body or b"", timeout, max_bytes)

    def follow(self, target: str, headers: Mapping[str, str], timeout: float) -> Stream:
        return self._connections.follow(self._prefix + target, headers, timeout)

    def open(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes | None,
        timeout: float,
    ) -> urllib3.BaseHTTPResponse:
        return self._pool.urlopen(
            method,
            self._prefix + target,
            body=body,
            headers=headers,
            timeout=urllib3.Timeout(connect=min(timeout, CONNECT_SECONDS), read=timeout),
            retries=False,
            redirect=False,
            assert_same_host=False,
            preload_content=False,
        )


def _connect(pool: urllib3.HTTPConnectionPool, timeout: float, *, is_tls: bool) -> socket.socket:
    """A socket such as the pool would use. To urllib3, SOCKS is a kind of socket, not a proxy."""
    proxy = pool.proxy
    first = proxy or pool
    options = {"host": first.host, "port": first.port, "timeout": timeout, **pool.conn_kw}
    made: Any = pool.ConnectionCls(**options)
    if proxy and is_tls:
        host = f"[{pool.host}]" if ":" in pool.host else pool.host
        made.set_tunnel(host, pool.port, pool.proxy_headers, proxy.scheme)
    try:
        made.connect()
    except (OSError, HTTPException, ValueError, urllib3.exceptions.HTTPError) as error:
        is_the_proxy = proxy and not made.has_connected_to_proxy
        made.close()
        if is_the_proxy:
            raise urllib3.exceptions.ProxyError("Unable to connect to proxy", error) from error
        if isinstance(error, HTTPException | ValueError):
            raise ConnectionError(repr(error)) from error
        raise
    connection: socket.socket = made.sock
    return connection


def _manager(server: Server, options: dict[str, Any]) -> urllib3.PoolManager:
    if not server.proxy:
        return urllib3.PoolManager(**options)
    proxy = urlsplit(server.proxy)
    address = proxy.netloc.rpartition("@")[2]
    user, password = unquote(proxy.username or ""), unquote(proxy.password or "")
    if proxy.scheme.startswith("socks"):
        from urllib3.contrib.socks import SOCKSProxyManager

        # Go leaves names for the proxy to resolve, under either scheme.
        return SOCKSProxyManager(f"socks5h://{address}", user or None, password or None, **options)
    login = urllib3.make_headers(proxy_basic_auth=f"{user}:{password}") if user else {}
    context = _proxy_context(server) if proxy.scheme == "https" else None
    return urllib3.ProxyManager(
        f"{proxy.scheme}://{address}", proxy_headers=login, proxy_ssl_context=context, **options
    )


def _proxy_context(server: Server) -> ssl.SSLContext:
    """kubectl checks a proxy against the cluster's authority. The system's are good for it too."""
    context = client_context(server.authority, verified=server.verified)
    context.load_default_certs()
    return context
