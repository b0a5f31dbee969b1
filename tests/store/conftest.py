"""The store alone, on a real Redis. Tests play the watcher and the workers by hand."""

import pytest

from tests.store.world import World
from trimtab.sandbox.programs import find_programs
from trimtab.sandbox.redis_server import RedisServer


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("redis")
    server = RedisServer(find_programs()["redis-server"], directory, directory)
    server.await_ready()
    yield server
    server.process.kill()


@pytest.fixture
def world(redis_server):
    world = World(redis_server)
    world.sync()
    yield world
    world.redis.close()
