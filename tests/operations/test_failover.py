"""Redis fails over behind an address that stays the same, as managed services do."""

import select
import socket
import socketserver
from contextlib import closing
from types import SimpleNamespace

from redis import Redis

from tests.client.servers import listening
from tests.support import web, websites
from tests.support.fixtures import show_logs
from tests.support.flower import Stage
from trimtab.install import install
from trimtab.sandbox.programs import find_programs
from trimtab.sandbox.redis_server import RedisServer
from trimtab.store.heartbeat import present
from trimtab.testing import Fleet, eventually

ROLES = ("watch", "worker", "beat", "flower")
DOCUMENTED_RULES = "~trimtab:* &* +@all -@admin"


class Forward(socketserver.BaseRequestHandler):
    """A connection stays with the server that it first reached."""

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.primary.port)) as upstream:
            other = {self.request: upstream, upstream: self.request}
            while True:
                for ready in select.select(list(other), [], [])[0]:
                    if not (chunk := ready.recv(1 << 16)):
                        return
                    other[ready].sendall(chunk)


def test_every_role_follows_the_primary_and_is_not_ready_without_one(
    control_plane, cluster, tmp_path, request
):
    def server(name):
        (folder := tmp_path / name).mkdir()
        started = RedisServer(find_programs()["redis-server"], folder, folder, "password")
        request.addfinalizer(started.process.kill)
        started.await_ready()
        return started

    old, new = server("old"), server("new")
    for each in (old, new):
        with closing(Redis.from_url(each.url)) as client:
            client.execute_command("ACL SETUSER us on >password", *DOCUMENTED_RULES.split())
    sections = {"website": {"namespaces": [cluster.namespace]}}
    with listening(Forward, primary=old) as address:
        url = f"redis://us:password@{address.address}/0"
        redis = SimpleNamespace(url=url, process=new.process, await_ready=new.await_ready)
        config = {"lease": "2s", "watchdog_every": "1s", "controllers": sections}
        with Fleet(
            control_plane, tmp_path, load=[websites.__file__], config=config, redis=redis
        ) as fleet:
            request.addfinalizer(lambda: show_logs(fleet))
            list(install(control_plane.api, fleet.setup, crds_only=True))
            processes = fleet.start(*ROLES)
            stage = Stage(fleet, cluster, tmp_path)
            stage.await_events()

            def readiness():
                addresses = (each._env["TRIMTAB_HEALTH__ADDRESS"] for each in processes)
                return [web.get(f"http://{each}/readyz", retries=False) for each in addresses]

            # Its link never comes up, so nothing that is published reaches its subscribers.
            with closing(Redis.from_url(old.url)) as demoted:
                demoted.replicaof("127.0.0.1", "1")
            eventually(lambda: all(b"read-only replica" in each.data for each in readiness()))

            address.primary = new
            eventually(lambda: all(each.status == 200 for each in readiness()))
            with closing(Redis.from_url(new.url)) as primary:
                assert {each.role for each in present(primary, fleet.setup.config)} == {*ROLES}
                eventually(lambda: primary.pubsub_numpat() == 2)  # The worker's and Flower's.
                stage.run("after")
            eventually(lambda: any("watchdog" in str(each["name"]) for each in recent(stage)))
            assert [each.exit_status for each in processes] == [None] * len(ROLES)


def recent(stage):
    since = stage.await_task("after")["received"]
    return [each for each in stage.flower.tasks() if (each["received"] or 0) > since]
