import pytest

from trimtab import Invalid
from trimtab.errors import ClaimLost
from trimtab.store import shared
from trimtab.testing import eventually


def only_key(world):
    (key,) = world.redis.keys(world.key("shared", "*"))
    return key


def test_redis_sees_neither_the_name_nor_the_value(world):
    shared.share(world.store, "main", "the-name", {"token": "the-value"}, 60)
    assert shared.shared(world.store, "main", "the-name") == {"token": "the-value"}
    assert shared.shared(world.store, "other", "the-name") is None
    assert b"the-" not in only_key(world) + world.redis.get(only_key(world))


def test_redis_cannot_keep_a_value_past_its_time(world):
    shared.share(world.store, "main", "name", 1, 60)
    key = only_key(world)
    shared.share(world.store, "main", "name", 2, 1)
    world.redis.persist(key)
    eventually(lambda: shared.shared(world.store, "main", "name") is None)


def test_a_large_value_is_refused(world):
    with pytest.raises(Invalid, match="at most 1 MiB"):
        shared.share(world.store, "main", "name", "x" * (1 << 20), 60)


def test_a_worker_without_its_claim_shares_nothing(world):
    with pytest.raises(ClaimLost):
        world.backend().share("name", 1, 60)
