"""Lines, turns and places in Redis. The tests play the workers."""

import pytest

from tests.store.world import parent
from trimtab import ClaimLost, Key, Limit
from trimtab.store import limit_status
from trimtab.store.limits import FleetPlace

ONE = Limit("one", concurrency=1)
OTHER = Limit("other", concurrency=1)
HOURLY = Limit("hourly", qps=1 / 3600, burst=2)


def running(world, name):
    world.deliver(parent(2, name))
    return world.claim()


def ask(world, claim, limit=ONE, key="", *, patience=0, has_called=False):
    place = FleetPlace(world.store, claim, limit, key)
    return place.ask(patience, has_called), place


def occupy(world, limit=ONE):
    claim = running(world, f"holds-{limit.name}")
    answer, place = ask(world, claim, limit)
    assert answer == "granted"
    world.finish(claim)
    return place


def bucket_of(world, place):
    return place._bucket.id(world.store)


def release(world, place):
    world.store.call("release_places", places=[[bucket_of(world, place), place._held[1]]])


def park(world, name, limit=ONE):
    claim = running(world, name)
    assert ask(world, claim, limit)[0] == "parked"
    world.finish(claim, "limited")


def test_keys_get_their_turns_in_order_ahead_of_the_queue_and_of_newcomers(world):
    place = occupy(world)
    for name in "cab":
        park(world, name)
    assert world.claim() is None
    assert limit_status.awaited_by(world.store, "main", Key("ns", "b")).ahead == 2
    assert world.maintenance.fleet_state().controllers["main"].failing == 0

    for name in "cab":
        world.deliver(parent(2, f"new-{name}"))
        release(world, place)
        woken, newcomer = world.claim(), world.claim()
        assert (woken.key.name, woken.start.cause) == (name, "its turn under the limit one")
        assert ask(world, newcomer)[0] == "parked"
        world.finish(newcomer, "limited")
        answer, place = ask(world, woken)
        assert answer == "granted"
        world.finish(woken)
    assert limit_status.limits(world.store).waiting == {("main", "one"): 3}


def test_a_change_runs_a_waiting_key_and_it_keeps_its_place_unless_it_needs_none(world):
    place = occupy(world)
    for name in "abc":
        park(world, name)
    world.deliver(parent(3, "b"))
    claim = world.claim()
    assert ask(world, claim)[0] == "parked"
    world.finish(claim, "limited")

    world.deliver(parent(4, "a"), removed=True)
    world.finish(world.claim(), "gone")
    release(world, place)
    assert world.drain() == ["b", "c"]
    assert world.redis.hgetall(world.key("keys", "main")) == {}
    assert limit_status.limits(world.store)[:3] == ([], 0, {})


def test_changes_go_before_a_resync_which_still_gets_every_fourth_turn(world):
    place = occupy(world)
    for name in "xyz":
        world.queue.enqueue("main", Key("ns", name), low=True)
        claim = world.claim()
        assert ask(world, claim)[0] == "parked"
        world.finish(claim, "limited")
    for name in "abzcd":
        park(world, name)
    release(world, place)
    assert "".join(world.drain()) == "abzxcdy"


def test_a_turn_that_comes_before_the_pass_has_ended_is_not_lost(world):
    place, claim = occupy(world), running(world, "a")
    assert ask(world, claim)[0] == "parked"
    release(world, place)
    world.finish(claim, "limited")
    assert world.drain() == ["a"]


def test_a_key_that_needs_two_limits_waits_in_each_line_once(world):
    other, claim = occupy(world, OTHER), running(world, "a")
    _, place = ask(world, claim)
    release(world, place)
    assert ask(world, claim, OTHER, has_called=True)[0] == "parked"
    world.finish(claim, "limited")
    place = occupy(world)
    park(world, "b")

    release(world, other)
    claim = world.claim()
    assert ask(world, claim)[0] == "parked"
    world.finish(claim, "limited")
    release(world, place)
    claim = world.claim()
    assert claim.key.name == "a"
    assert [ask(world, claim, each)[0] for each in (ONE, OTHER)] == ["granted"] * 2


def test_a_pass_that_has_begun_its_calls_waits_unless_the_fleet_is_held_off(world):
    claim = running(world, "a")
    assert [ask(world, claim, HOURLY)[0] for _ in "ab"] == ["granted"] * 2
    wait, place = ask(world, claim, HOURLY, has_called=True)
    assert wait == pytest.approx(3600, abs=60)
    world.store.call("hold_off", holds=[[bucket_of(world, place), 60_000]])
    assert ask(world, claim, HOURLY, has_called=True)[0] == "parked"


def test_a_higher_rate_does_not_wait_for_what_a_lower_one_owed(world):
    claim = running(world, "a")
    assert [ask(world, claim, HOURLY)[0] for _ in "ab"] == ["granted"] * 2
    answer, _ = ask(world, claim, Limit("hourly", qps=10), has_called=True)
    assert answer == "granted" or answer <= 0.1


def test_a_new_epoch_does_not_refill_a_bucket(world):
    seconds, _ = world.redis.time()
    world.redis.hset("trimtab:meta", "opens_at", seconds * 1000)
    assert ask(world, running(world, "a"), HOURLY)[0] == "parked"


def test_a_place_expires_only_once_workers_have_reached_redis_for_a_lease(world):
    place = occupy(world)
    park(world, "a")
    world.redis.zadd(world.key("places", bucket_of(world, place)), {place._held[1]: 1})
    world.redis.hset(world.key("controller", "main"), "worker_seen", 1)
    world.backdate("limits")
    assert world.claim() is None

    world.redis.hset(world.key("controller", "main"), "served_since", 1)
    world.backdate("limits")
    assert world.drain() == ["a"]


def test_a_turn_that_is_not_used_passes_on(world):
    place = occupy(world)
    for name in "ab":
        park(world, name)
    release(world, place)
    world.redis.zadd(world.key("turns", bucket_of(world, place)), {"main ns/a": 1})
    world.backdate("limits")
    assert {world.claim().key.name, world.claim().key.name} == {"a", "b"}


def test_of_many_that_kept_their_turns_only_a_few_wait_in_their_passes(world):
    place = occupy(world)
    for name in "abcdef":
        park(world, name)
    world.maintenance.pause("main", True)
    release(world, place)
    for _ in range(6):
        world.backdate("limits")
    world.maintenance.pause("main", False)
    answers = [ask(world, world.claim(), patience=1)[0] for _ in range(6)]
    assert answers == ["granted", 0, 0, 0, 0, "parked"]


def test_no_place_is_given_without_a_claim(world):
    claim = running(world, "a")
    world.backdate("claims")
    with pytest.raises(ClaimLost):
        ask(world, claim)


def test_a_limits_key_is_sealed_and_has_a_budget_of_its_own(world):
    account = "sk-live:*\n\ud800" + "x" * 10_000
    occupy(world)
    claim = running(world, "a")
    assert ask(world, claim, key=account)[0] == "granted"
    assert ask(world, claim, key=account)[0] == "parked"
    (state,) = limit_status.limits(world.store).states
    assert state.key.startswith("sk-live:*\n")
    stored = b"".join(key + world.redis.dump(key) for key in world.redis.keys("*"))
    assert b"sk-live" not in stored
