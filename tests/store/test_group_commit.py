"""Threads that share a round trip."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.store.world import child, parent
from trimtab import Key, Pod
from trimtab.engine.backend import Change
from trimtab.engine.outcome import Outcome
from trimtab.spec.streams import OWNER_INDEX
from trimtab.store import group_commit
from trimtab.store.group_commit import GroupCommit

WROTE = Outcome("success", wrote=True)


def gathering(send, size):
    group = GroupCommit(send, lambda waiting: waiting >= size)
    group.gather_until = time.monotonic() + 600
    return group


def test_each_thread_gets_its_own_result_from_one_trip():
    trips = []
    group = gathering(lambda items: trips.append(items) or [-each for each in items], 8)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(group.submit, range(8))) == [-each for each in range(8)]
    assert len(trips) == 1


def test_a_failed_trip_fails_its_group_and_no_later_one():
    def send(items):
        if "bad" in items:
            raise OSError("lost")
        return items

    group = gathering(send, 2)
    with ThreadPoolExecutor(2) as pool:
        for call in [pool.submit(group.submit, each) for each in ("good", "bad")]:
            with pytest.raises(OSError, match="lost"):
                call.result()
        assert list(pool.map(group.submit, "ab")) == ["a", "b"]


def test_heavy_items_go_in_trips_of_their_own():
    trips, all_in = [], threading.Event()

    def is_gathered(waiting):
        if waiting == 3:
            all_in.set()
        return all_in.is_set()

    group = GroupCommit(lambda items: trips.append(items) or items, is_gathered)
    group.gather_until = time.monotonic() + 600
    with ThreadPoolExecutor(3) as pool:
        heavy = pool.map(lambda item: group.submit(item, group_commit.MOST_WEIGHT), "abc")
        assert list(heavy) == ["a", "b", "c"]
    assert sorted(trips) == [["a"], ["b"], ["c"]]


def test_many_threads_run_every_key_once_and_keep_to_the_limit(world):
    spec, ran, running = world.spec["main"], [], set()
    world.relist([parent(2, f"p{number}") for number in range(300)], 2)

    def work(_):
        claim = world.claim()
        while claim:
            running.add(claim)
            ran.append((claim.key, len(running)))
            running.remove(claim)
            claim = world.queue.finish(spec, claim, Outcome("success"), "go on")

    with ThreadPoolExecutor(30) as pool:
        list(pool.map(work, range(30)))
    assert len(ran) == len({key for key, _ in ran}) == 300
    assert max(at_once for _, at_once in ran) <= spec.concurrency
    assert world.maintenance.results() == {("main", "success"): 300}


def test_the_pass_after_a_write_needs_no_round_trip_and_has_its_own_history(world):
    world.deliver(parent(2))
    claim = world.claim()
    claim.follow_ups_until = claim.reads.stale_at = float("inf")
    world.backend(claim).record(Change(Pod.kind, None, child(3)))
    with world.operations() as operations:
        assert claim.can_follow_up(WROTE)
        claim.follow_up(world.store.seal, WROTE)
        assert world.backend(claim).lister.primary(Key("ns", "a")) == parent(2)
    assert operations == []
    assert world.backend(claim).lister.find(Pod.kind, "ns", OWNER_INDEX, "a-uid") == [child(3)]

    world.finish(claim)
    world.deliver(child(3))
    about = world.maintenance.fleet_state().controllers["main"].about
    causes = [each.cause for each in world.maintenance.examine("main", about, claim.key).passes]
    assert (causes, world.drain()) == (["its own write", "ConfigMap ns/a appeared"], [])


def test_follow_ups_in_a_claim_count_towards_slowing_a_reconcile_that_always_writes(world):
    world.deliver(parent(2))
    passes = 0
    while claim := world.claim():
        claim.follow_ups_until, passes = float("inf"), passes + 1
        while claim.can_follow_up(WROTE):
            claim.follow_up(world.store.seal, WROTE)
            passes += 1
        world.finish(claim, wrote=True)
    assert (passes, world.maintenance.fleet_state().delayed) == (11, 1)


def test_a_key_that_rests_runs_afterwards_and_no_change_shortens_that(world):
    world.deliver(parent(2))
    claim = world.claim()
    world.deliver(parent(3))
    world.queue.finish(world.spec["main"], claim, Outcome("success"), rest=600)
    world.deliver(parent(4))
    assert world.drain() == []
    world.backdate("delayed")
    assert world.drain() == ["a"]
