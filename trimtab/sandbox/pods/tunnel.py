"""The way into the cluster network: HTTP CONNECT on a Unix socket, which crosses namespaces.

The API server uses it for logs, for `proxy` requests, and for webhooks behind a Service.
"""

import os
import socket
from pathlib import Path

from trimtab.kube.codec import JSON
from trimtab.sandbox.pods.namespaces import path_of
from trimtab.sandbox.pods.relay import Listener, dial, splice

_MAX_HEAD_BYTES = 8192


class Tunnel:
    def __init__(self, state: Path) -> None:
        # A socket's path is limited to 107 bytes, and the folder's own may be longer.
        self._folder = os.open(state, os.O_RDONLY)
        self._path = f"{path_of(self._folder)}/tunnel.sock"

    @property
    def egress_configuration(self) -> JSON:
        connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": self._path}}}
        return {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        }

    def serve(self) -> None:
        """Call it from inside."""
        Path(self._path).unlink(missing_ok=True)
        Listener(socket.create_server(self._path, family=socket.AF_UNIX), _answer)

    def connect(self, host: str, port: int) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(self._path)
            connection.sendall(f"CONNECT {host}:{port} HTTP/1.1\r\n\r\n".encode())
            _, code, reason = _first_line(connection)
            if code != "200":
                raise ConnectionError(f"{host}:{port}: {reason}")
        except OSError:
            connection.close()
            raise
        return connection

    def close(self) -> None:
        os.close(self._folder)


def _answer(client: socket.socket) -> None:
    host, _, port = _first_line(client)[1].rpartition(":")
    try:
        server = dial(host, int(port))
    except (OSError, ValueError) as error:
        client.sendall(f"HTTP/1.1 502 {error}\r\n\r\n".encode())
        return
    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    splice(client, server)


def _first_line(connection: socket.socket) -> tuple[str, str, str]:
    """Reads the head a byte at a time, because what follows it is not ours."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        byte = connection.recv(1)
        if not byte or len(head) > _MAX_HEAD_BYTES:
            raise ConnectionError("the tunnel closed")
        head += byte
    first, _, rest = head.decode("latin-1").splitlines()[0].partition(" ")
    second, _, third = rest.partition(" ")
    return first, second, third
