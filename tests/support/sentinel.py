"""A primary, a replica and a real Sentinel, usable wherever one `RedisServer` is."""

import secrets
from contextlib import suppress

import redis

from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process
from trimtab.sandbox.programs import find_programs
from trimtab.sandbox.redis_server import RedisServer
from trimtab.testing import eventually

NAME = "trimtab"


class SentinelRedis:
    def __init__(self, directory):
        program = find_programs()["redis-server"]
        password, self.sentinel_password = secrets.token_hex(8), secrets.token_hex(8)
        self._password, self.servers = password, []
        for name in ("first", "second"):
            (directory / name).mkdir()
            self.servers.append(RedisServer(program, directory / name, directory / name, password))
        for server in self.servers:
            self._configure(server)
        self._follow(self.servers[1], self.servers[0])

        port, unused = free_port(), free_port()
        settings = directory / "sentinel.conf"
        settings.write_text(
            f"bind 127.0.0.1\nport {port}\nrequirepass {self.sentinel_password}\ndir {directory}\n"
            f"sentinel monitor {NAME} 127.0.0.1 {self.servers[0].port} 1\n"
            f"sentinel auth-pass {NAME} {password}\n"
            f"sentinel down-after-milliseconds {NAME} 1000\n"
            f"sentinel failover-timeout {NAME} 2000\n"
        )
        self.sentinel = Process(
            "sentinel", [program, settings, "--sentinel"], directory / "sentinel.log"
        )
        self._asked = redis.Redis(port=port, host="127.0.0.1", password=self.sentinel_password)
        # The first Sentinel named is always down, as one of several may be.
        self.url = f"redis+sentinel://:{password}@127.0.0.1:{unused},127.0.0.1:{port}/{NAME}"

    @property
    def primary(self):
        port = self._asked.sentinel_masters()[NAME]["port"]
        return next(server for server in self.servers if server.port == port)

    @property
    def process(self):
        return self.primary.process

    def await_ready(self):
        def knows_a_replica():
            with suppress(redis.RedisError):
                replicas = self._asked.sentinel_slaves(NAME)
                return any(e["master-link-status"] == "ok" and not e["is_sdown"] for e in replicas)

        eventually(knows_a_replica)

    def fail_over(self):
        """Kill the primary, wait for the promotion, and bring it back as the replica."""
        old = self.primary
        old.process.kill()
        eventually(lambda: self.primary is not old, timeout=120)
        old.process.start()
        self._configure(old)
        self._follow(old, self.primary)

    def stop(self):
        self._asked.close()
        for process in (self.sentinel, *(server.process for server in self.servers)):
            process.kill()

    def _configure(self, server):
        server.await_ready()
        with redis.Redis.from_url(server.url) as client:
            client.config_set("masterauth", self._password)
            client.config_set("repl-diskless-sync-delay", 0)

    def _follow(self, replica, primary):
        with redis.Redis.from_url(replica.url) as client:
            client.replicaof("127.0.0.1", primary.port)
            eventually(lambda: client.info("replication")["master_link_status"] == "up")
