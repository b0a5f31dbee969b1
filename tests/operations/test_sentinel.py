"""A primary that was only frozen takes writes again, until its Sentinel demotes it."""

import signal
from contextlib import closing, suppress

from redis import Redis, RedisError

from tests.support.sentinel import SentinelRedis
from trimtab.config.schema import Config
from trimtab.store.connection import connect
from trimtab.testing import eventually


def test_open_connections_leave_a_primary_that_was_replaced(tmp_path, request):
    redis = SentinelRedis(tmp_path)
    request.addfinalizer(redis.stop)
    redis.await_ready()
    old = redis.primary
    config = Config(redis_url=redis.url, sentinel_password=redis.sentinel_password)
    with closing(Redis.from_url(old.url)) as direct, connect(config) as client:
        # So it is never demoted, and nothing but the Sentinel's word can move the client.
        direct.execute_command("ACL SETUSER default -replicaof -slaveof")
        assert client.info()["tcp_port"] == old.port

        old.process.signal(signal.SIGSTOP)
        eventually(lambda: redis.primary is not old, timeout=120)
        old.process.signal(signal.SIGCONT)

        def has_moved():
            with suppress(RedisError):
                return client.info()["tcp_port"] == redis.primary.port != old.port

        eventually(has_moved)
        assert direct.info()["role"] == "master"
