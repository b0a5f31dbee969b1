"""Liveness fails when a restart could help, and only then."""

import subprocess
import sys
import time

import pytest
import urllib3

from tests.support import web
from tests.support.probes import Probe
from trimtab import ApiError
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import await_ready
from trimtab.testing import eventually

STALLED_AFTER = 3
HEALTH = {"stalled_after": STALLED_AFTER, "liveness_path": "/alive"}


def start(rig, role):
    """Returns a function that asks the new process whether it is alive."""
    address = f"127.0.0.1:{free_port()}"
    env = {"TRIMTAB_HEALTH__ADDRESS": address, "TRIMTAB_HEALTH__READINESS_PATH": "/set"}
    process = rig.roles.start(role, env=env)

    def ask(path="/alive"):
        try:
            reply = web.get(f"http://{address}{path}", retries=False)
        except urllib3.exceptions.HTTPError:
            return 0, ""
        return reply.status, reply.data.decode()

    await_ready(role, lambda: ask("/set")[0] == 200, [process])
    return ask


def test_every_role_stays_alive_while_redis_is_down(launch):
    rig = launch(roles=(), health=HEALTH | {"stalled_after": 5}, watch_timeout=1)
    probes = {role: start(rig, role) for role in ("watch", "worker", "beat", "webhook", "flower")}
    rig.await_serving()
    rig.redis.process.kill()
    longer_than_any_pulse = time.monotonic() + 12
    while time.monotonic() < longer_than_any_pulse:
        assert {role: ask() for role, ask in probes.items()} == dict.fromkeys(probes, (200, "ok\n"))
        time.sleep(0.5)
    ready = {role for role, ask in probes.items() if ask("/set")[0] == 200}
    assert ready == {"webhook"}


def test_a_watcher_that_cannot_replace_a_dead_connection_is_not_alive(launch, proxy):
    rig = launch(roles=["worker"], health=HEALTH, watch_timeout=1)
    ask = start(rig, "watch")
    rig.await_serving()
    proxy.fault = lambda request: "hang"
    eventually(lambda: f"the watch of {Probe.kind.resource}" in ask()[1])
    assert ask()[0] == 503


def test_a_worker_that_takes_no_messages_is_not_alive(launch):
    rig = launch(roles=["watch"], health=HEALTH)
    ask = start(rig, "worker")
    rig.await_serving()

    def tell_worker(order):
        command = [
            sys.executable,
            "-m",
            "celery",
            "-A",
            "tasks",
            "control",
            order,
            "reconcile.alpha",
        ]
        eventually(lambda: subprocess.run(command, env=rig.roles.env).returncode == 0)

    tell_worker("cancel_consumer")
    rig.create("a")
    # The first may go to a read that was already waiting.
    eventually(lambda: rig.change("a", value=str(time.time())) and ask()[0] == 503)
    assert "takes none" in ask()[1]
    tell_worker("add_consumer")
    eventually(lambda: ask()[0] == 200)


def test_a_webhook_server_whose_hooks_all_hang_is_not_alive(launch, cluster):
    rig = launch("gamma", roles=(), health=HEALTH, threads=1)
    rig.install()
    ask = start(rig, "webhook")
    hangs = Probe(metadata={"name": "a", "labels": {"admission": ""}}, spec={"fault": "hang"})

    def is_stalled():
        with pytest.raises(ApiError, match="failed calling webhook"):
            cluster.create(hangs.to_json())
        return ask() == (503, "no progress: no thread is free for a hook\n")

    eventually(lambda: _refuses(cluster))
    eventually(is_stalled)


def _refuses(cluster):
    denied = Probe(
        metadata={"generateName": "b", "labels": {"admission": ""}}, spec={"value": "deny"}
    )
    try:
        cluster.create(denied.to_json())
    except ApiError as error:
        return error.status == 403
    return False
