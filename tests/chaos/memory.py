"""Faults in which watched objects take Redis's memory. Its limit stays until the fleet has healed.

The ballast is ConfigMaps that belong to nobody, so the subject must watch every ConfigMap.
"""

import base64
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import redis

from tests.chaos.faults import fail_over, victim_among
from trimtab import ConfigMap
from trimtab.testing import eventually

ROOM = 16 << 20
"""Several times what Redis uses without ballast."""
PIECE = 256 << 10
SHORT_OF_ROOM = "Redis is short of room"


def _used(run):
    return run.fleet.store.redis.info("memory")["used_memory"]


def _set_limit(run, limit):
    for server in getattr(run.fleet.redis, "servers", [run.fleet.redis]):
        with redis.Redis.from_url(server.url) as client:
            client.config_set("maxmemory", int(limit))
            # A Sentinel saves the settings of a server that it promotes, this one among them.
            client.config_rewrite()


def _add_ballast(run, size):
    """Random, so that it takes at least `size` bytes however it is compressed."""
    for _ in range(int(size) // PIECE):
        data = {"ballast": base64.b64encode(os.urandom(PIECE)).decode()}
        metadata = {"generateName": "ballast-", "labels": {"ballast": "true"}}
        run.cluster.create(ConfigMap(metadata=metadata, data=data))


def _await_delivery(run):
    """Without listing the ballast. A stream's events come in order, so the last one tells."""
    last = run.cluster.create(ConfigMap(metadata={"name": "last", "labels": {"ballast": "true"}}))
    version, fleet = int(last["metadata"]["resourceVersion"]), run.fleet
    streams = [
        stream
        for each in fleet.setup.controllers.values()
        for stream in each.streams
        if stream.kind == ConfigMap.kind
    ]
    eventually(lambda: all(int(fleet.maintenance.checkpoint(s) or 0) >= version for s in streams))


def _drop_ballast(run):
    """On a busy machine, one request may time out before it has deleted them all."""
    path, query = ConfigMap.kind.path(run.cluster.namespace), {"labelSelector": "ballast"}
    run.subject.insist(lambda: run.cluster.api.request("DELETE", path, query=query))


def _status(run):
    command = [sys.executable, "-P", "-m", "trimtab", "status", "-o", "json"]
    done = subprocess.run(command, env=run.fleet.roles.env, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def _shortages(status):
    return [each for each in status["problems"] if each.startswith(SHORT_OF_ROOM)]


def _await_room(run, before):
    run.expect("deleted objects give their room back", lambda: _used(run) < before + ROOM / 2)


def _overfill(run):
    before = _used(run)
    limit = before + ROOM
    _set_limit(run, limit)
    _add_ballast(run, ROOM * 1.25)
    run.expect("the ballast fills Redis", lambda: _used(run) > 0.7 * limit)
    return before


@contextmanager
def failed_over_when_two_thirds_full(run):
    """The old epoch and the new do not fit side by side."""
    before = _used(run)
    _add_ballast(run, ROOM)
    _await_delivery(run)
    assert _used(run) > before + 0.75 * ROOM, "the ballast is not cached"
    run.fleet.redis.await_ready()
    written = run.fleet.store.redis.info("replication")["master_repl_offset"]
    eventually(lambda: run.fleet.store.redis.info("replication")["slave0"]["offset"] >= written)
    _set_limit(run, _used(run) / 0.65)
    # Beat collects old epochs this often only in these runs. A real fleet cannot wait for it.
    beat = victim_among(run, "beat")
    beat.signal(signal.SIGSTOP)
    fail_over(run)
    yield
    run.await_convergence()
    beat.signal(signal.SIGCONT)
    _drop_ballast(run)
    _await_room(run, before)
    _set_limit(run, 0)


@contextmanager
def filled_then_emptied(run):
    before = _overfill(run)
    yield
    _drop_ballast(run)
    run.await_convergence()
    _await_room(run, before)
    run.expect("status stops reporting a shortage", lambda: not _shortages(_status(run)))
    _set_limit(run, 0)


@contextmanager
def too_small(run):
    """It lasts until someone reads `status` and raises the limit. No change may be lost by then."""

    def names_the_ballast():
        status = _status(run)
        assert any("configmaps" in each for each in _shortages(status)), status["problems"]
        streams = [each for controller in status["controllers"] for each in controller["streams"]]
        largest = max(streams, key=lambda each: each["bytes"])
        assert largest["resource"] == "configmaps", streams
        assert largest["bytes"] > ROOM / 8, streams
        return True

    before = _overfill(run)
    yield
    run.expect("status names the streams that take the room", names_the_ballast)
    _set_limit(run, 0)
    run.await_convergence()
    _drop_ballast(run)
    _await_room(run, before)
