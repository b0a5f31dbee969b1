"""A primary and a replica behind one address, usable wherever one `RedisServer` is."""

import secrets
import socket
import socketserver
import threading
import time
from contextlib import ExitStack, suppress

import redis

from tests.client.servers import listening
from trimtab.sandbox.programs import find_programs
from trimtab.sandbox.redis_server import RedisServer
from trimtab.testing import eventually

ADDRESS_LAGS_SECONDS = 0.5


class ManagedRedis:
    """As managed services run it. A connection stays with the server that it first reached."""

    def __init__(self, directory):
        program, password = find_programs()["redis-server"], secrets.token_hex(8)
        self.delay = 0
        """Seconds that are added to each round trip."""
        self.servers = []
        for name in ("first", "second"):
            (directory / name).mkdir()
            self.servers.append(RedisServer(program, directory / name, directory / name, password))
        for server in self.servers:
            server.await_ready()
            _tell(server, "CONFIG SET", "masterauth", password)
            _tell(server, "CONFIG SET", "repl-diskless-sync-delay", 0)
        self.primary, self._replica = self.servers
        _tell(self._replica, "REPLICAOF", "127.0.0.1", self.primary.port)
        self._running = ExitStack()
        front = self._running.enter_context(listening(_Forward, redis=self))
        self.url = f"redis://:{password}@{front.address}/0"

    @property
    def process(self):
        return self.primary.process

    def await_ready(self):
        eventually(lambda: _tell(self._replica, "INFO")["master_link_status"] == "up")

    def fail_over(self):
        """The primary is demoted and keeps its connections. The address moves a little later."""
        old, new = self.primary, self._replica
        _tell(new, "REPLICAOF", "NO", "ONE")
        _tell(old, "REPLICAOF", "127.0.0.1", new.port)
        time.sleep(ADDRESS_LAGS_SECONDS)
        self.primary, self._replica = new, old

    def stop(self):
        for server in self.servers:
            server.process.kill()
        self._running.close()


def _tell(server, *command):
    with redis.Redis.from_url(server.url) as client:
        return client.execute_command(*command)


class _Forward(socketserver.BaseRequestHandler):
    def handle(self):
        managed = self.server.redis
        with socket.create_connection(("127.0.0.1", managed.primary.port)) as upstream:
            replies = threading.Thread(
                target=_copy, args=(upstream, self.request, lambda: 0), daemon=True
            )
            replies.start()
            _copy(self.request, upstream, lambda: managed.delay)
            replies.join()


def _copy(source, sink, delay):
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while chunk := source.recv(1 << 18):
            if seconds := delay():
                time.sleep(seconds)
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
