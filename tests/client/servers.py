"""What may stand between a client and an API server, on loopback."""

import base64
import ipaddress
import json
import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from trimtab.admission.certificates import Pair


def data(pem):
    return base64.b64encode(pem).decode()


def write(path, cluster, user=None, name="here", **context):
    context |= {"cluster": name} | ({} if user is None else {"user": name})
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user or {}}],
        "contexts": [{"name": name, "context": context}],
        "current-context": name,
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(document))
    return str(path)


def bare_certificate(name, signer=None, *, is_authority=False, host="127.0.0.1", days=(-1, 1)):
    """Without key identifiers or usages, as many clusters' are. Strict verification refuses it."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    start, end = (datetime.now(UTC) + timedelta(days=each) for each in days)
    issuer = signer.certificate.subject if signer else subject
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), start, end
    )
    if is_authority:
        extension = x509.BasicConstraints(ca=True, path_length=None)
    else:
        extension = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(host))])
    builder = builder.add_extension(extension, critical=False)
    return Pair(builder.sign(signer.key if signer else key, hashes.SHA256()), key)


def serving_context(folder, pair):
    (folder / "served.pem").write_bytes(pair.certificate_pem + pair.key_pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "served.pem")
    return context


@contextmanager
def listening(handler, tls=None, **attributes):
    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True

        def finish_request(self, request, address):
            with suppress(OSError):
                if tls is None:
                    return super().finish_request(request, address)
                # A copy, so that an alert is not overtaken by a reset as the socket closes.
                with suppress(ssl.SSLError), tls.wrap_socket(request.dup(), True) as secured:
                    return super().finish_request(secured, address)
                while request.recv(1 << 16):
                    pass
            return None

    with Server(("127.0.0.1", 0), handler) as server:
        vars(server).update(seen=[], address=f"127.0.0.1:{server.server_address[1]}", **attributes)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Scripted(BaseHTTPRequestHandler):
    """Gives `server.replies` in turn, each a status, headers and a body, and then `{}`."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self.headers)
        status, headers, body = next(getattr(self.server, "replies", iter(())), (200, {}, {}))
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Tunnel(BaseHTTPRequestHandler):
    """An HTTP proxy that takes every host for loopback, and demands `server.login`."""

    def do_CONNECT(self):
        login = self.headers.get("Proxy-Authorization", "").removeprefix("Basic ")
        is_known = base64.b64decode(login).decode() == self.server.login
        self.send_response(200 if is_known else 407)
        self.end_headers()
        if is_known:
            host, _, port = self.path.rpartition(":")
            _relay(self, host, int(port))

    def log_message(self, *_):
        pass


class Socks(socketserver.StreamRequestHandler):
    """The same in SOCKS 5."""

    def handle(self):
        def counted():
            return self.rfile.read(self.rfile.read(1)[0])

        self.rfile.read(1)
        counted()
        self.wfile.write(b"\5\2")
        self.rfile.read(1)
        is_known = (counted() + b":" + counted()).decode() == self.server.login
        self.wfile.write(b"\1\0" if is_known else b"\1\1")
        if is_known:
            is_name = self.rfile.read(4)[3] == 3
            host = counted().decode() if is_name else socket.inet_ntoa(self.rfile.read(4))
            port = int.from_bytes(self.rfile.read(2))
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            _relay(self, host, port)


def _relay(handler, host, port):
    handler.server.seen.append(host)
    with socket.create_connection(("127.0.0.1", port)) as upstream:
        other = {handler.connection: upstream, upstream: handler.connection}
        while True:
            for ready in select.select(list(other), [], [])[0]:
                if not (chunk := ready.recv(1 << 16)):
                    return
                other[ready].sendall(chunk)
