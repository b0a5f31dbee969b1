import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.store.world import new_spec
from trimtab import DeadlineExceeded, Settings
from trimtab.store.ratelimit import RateLimit


def test_threads_that_wait_share_their_trips_to_redis_and_keep_to_the_rate(world):
    limit = RateLimit(world.store, new_spec(settings=Settings(qps=400, burst=100)))
    began = time.monotonic()
    with world.operations() as trips, ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: limit.wait(), range(300)))
    assert time.monotonic() - began >= (300 - 100) / 400
    assert len(trips) < 300


def test_a_wait_that_would_outlast_the_deadline_is_refused_at_once(world):
    limit = RateLimit(world.store, new_spec(settings=Settings(qps=0.001, burst=1)))
    limit.wait()
    with pytest.raises(DeadlineExceeded):
        limit.wait(time.monotonic() + 600)
