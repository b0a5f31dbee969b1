"""What a reconcile is told when it asks before changing the world outside Kubernetes."""

import time

import pytest

from tests.store.world import IDENTITY, NoTransport, new_spec, parent
from trimtab import LeaderElection, Settings
from trimtab.config.schema import Config
from trimtab.errors import ClaimLost, DeadlineExceeded
from trimtab.kube.client import Api
from trimtab.store.backend import RedisBackend
from trimtab.store.client import Store
from trimtab.store.permits import Permit, redis_id
from trimtab.store.status import LeaseStatus
from trimtab.testing import eventually


@pytest.fixture
def permit(world):
    world.redis.flushall()
    settings = Settings(leader_election=LeaderElection(names=["theirs"]))
    world.sync(new_spec(settings=settings), bodies=[parent(1)])
    return Permit(world.cache_writers["main"])


def refuses(backend):
    try:
        return not backend.may("call out")
    except ClaimLost:
        return True


def test_nothing_is_claimed_without_a_permit_and_nothing_called_after_it(world, permit):
    assert world.claim() is None
    ends = permit.clock() + 600
    permit.grant(LeaseStatus(), "first", ends)
    claim = world.claim()
    assert world.backend(claim).may("call out")

    permit.grant(LeaseStatus(), "first", permit.clock() + 0.2)
    claim.valid_until = 0
    eventually(lambda: refuses(world.backend(claim)))


def test_a_redis_keeps_its_id_through_a_flush_and_each_database_has_its_own(world, redis_server):
    before = redis_id(world.store)
    world.redis.flushall()
    beside = Store(Config(redis_url=redis_server.url.removesuffix("0") + "1"), IDENTITY)
    assert redis_id(world.store) == before != redis_id(beside)


def test_a_claim_lasts_no_longer_than_the_permit(world, permit):
    permit.grant(LeaseStatus(), "first", permit.clock() + 100)
    assert world.claim().valid_until <= time.monotonic() + 100


def test_nothing_is_called_once_the_keys_claim_has_lapsed(world):
    world.sync(bodies=[parent(1)])
    claim = world.claim()
    assert not refuses(world.backend(claim))
    world.backdate("claims")
    claim.valid_until = 0
    assert refuses(world.backend(claim))


def test_nothing_is_called_past_the_deadline(world):
    world.sync(bodies=[parent(1)])
    late = RedisBackend(world.spec["main"], Api(NoTransport()), world.store, world.claim(), 0)
    with pytest.raises(DeadlineExceeded):
        late.may("call out")
