"""Redis runs short of room, holds a past epoch, or is sealed with another key."""

import base64
import os
from dataclasses import replace

import pytest

from tests.store.world import IDENTITY, ReadLive, World, child, new_spec, parent
from trimtab import ConfigMap, Key
from trimtab.errors import LeaderLockLost, StoreUnavailable
from trimtab.sandbox.programs import find_programs
from trimtab.sandbox.redis_server import RedisServer
from trimtab.store.client import Store
from trimtab.testing import eventually

ROOM = 20 << 20


@pytest.fixture
def small(tmp_path):
    """A Redis of its own, since what other tests leave in one counts as used."""
    server = RedisServer(find_programs()["redis-server"], tmp_path, tmp_path)
    server.await_ready()
    world = World(server)
    world.sync()
    world.redis.config_set("maxmemory", ROOM)
    yield world
    world.store.close()
    server.process.kill()


def large(version, name):
    return parent(version, name) | {"data": {"a": base64.b64encode(os.urandom(200_000)).decode()}}


def state(world):
    return world.maintenance.fleet_state().controllers["main"]


def resyncs_after_a_while(world):
    world.redis.hdel(world.key("controller", "main"), "relist_at")
    return world.cache_writers["main"].renew()


def test_objects_that_do_not_fit_are_reconciled_live_and_cached_once_there_is_room(small):
    objects = [large(2 + n, f"c{n:03}") for n in range(120)]
    for each in objects:
        small.deliver(each)
    assert small.maintenance.memory().used < 0.9 * ROOM
    assert (state(small).lacks_bodies, len(small.drain())) == (True, 120)
    with pytest.raises(ReadLive):
        small.lister().primary(Key("ns", "c119"))
    largest = max(state(small).streams, key=lambda id: state(small).streams[id].bytes)
    assert state(small).about.streams[largest].kind == ConfigMap.kind
    assert resyncs_after_a_while(small) == 0

    for version, each in enumerate(objects[:100], start=200):
        small.deliver(parent(version, each["metadata"]["name"]), removed=True)
    eventually(lambda: resyncs_after_a_while(small) == 1)
    small.relist(objects[100:], 400)
    assert small.lister().primary(Key("ns", "c119")) == objects[-1]
    assert not state(small).lacks_bodies


def test_a_redis_that_refuses_writes_is_emptied_by_the_next_list(small):
    objects = [large(2, f"c{n}") for n in range(60)]
    small.relist(objects, 2)
    small.redis.config_set("maxmemory", ROOM // 2)
    assert resyncs_after_a_while(small) == 1
    small.relist(objects, 3)
    assert small.maintenance.memory().used < 0.9 * ROOM / 2
    assert len(small.drain()) == 60


def test_a_cache_that_lacks_an_object_is_not_used_until_a_list_has_added_it(small):
    small.deliver(parent(2))
    small.redis.config_set("maxmemory", 1)
    small.deliver(child(3))
    assert (state(small).synced, small.claim()) == (False, None)
    assert resyncs_after_a_while(small) == 1
    small.relist([parent(2), child(3)], 3)
    assert not state(small).synced
    assert small.cache_writers["main"].renew() == 1, "it backs off"

    small.redis.config_set("maxmemory", ROOM)
    assert resyncs_after_a_while(small) == 2
    small.relist([parent(2), child(3)], 3)
    assert (small.drain(), small.children()) == (["a"], [("child", 3)])


def test_history_goes_only_when_a_controller_has_stopped_for_want_of_room(small):
    small.deliver(parent(2))
    small.drain()
    small.redis.config_set("maxmemory", 1)
    small.maintenance.collect_history()
    assert small.redis.keys("trimtab:history:*")
    small.deliver(child(3))
    small.maintenance.collect_history()
    assert small.redis.keys("trimtab:history:*") == []


def test_a_past_epoch_is_removed_before_the_next_is_listed_even_if_redis_is_full(small):
    objects = [large(2, f"c{n}") for n in range(60)]
    small.relist(objects, 2)
    past = small.key("*")
    small.cache_writers["main"].start_over()
    small.redis.config_set("maxmemory", 1)
    small.key()
    small.redis.config_set("maxmemory", ROOM)
    small.lead(new_spec())
    assert small.redis.keys(past) == []
    eventually(lambda: small.maintenance.memory().used < ROOM / 2)
    small.relist(objects, 2)
    assert not state(small).lacks_bodies


class SealSecret:
    def __init__(self, key):
        self.key = key

    def get(self, kind, name):
        data = {"key": base64.b64encode(self.key).decode()}
        return {"metadata": name._asdict(), "data": data}


def test_a_new_seal_key_opens_an_epoch_and_a_process_with_the_old_one_follows(world):
    secret, epoch = SealSecret(b"n" * 32), world.key()
    old = Store(world.config, IDENTITY, secret)
    new = Store(world.config, replace(IDENTITY, seal_key=secret.key), secret)
    with pytest.raises(StoreUnavailable, match="another key"):
        new.call("checkpoint", stream="")
    opened = new.call("fleet_state")["epoch"]
    assert opened not in epoch

    with pytest.raises(StoreUnavailable, match="another key"):
        old.call("checkpoint", stream="")
    assert old.call("fleet_state")["epoch"] == opened
    assert old.seal.open("place", new.seal.close("place", b"text")) == b"text"
    with pytest.raises(LeaderLockLost):
        old.call("keep_leading", controller="main", token="of the old epoch")
