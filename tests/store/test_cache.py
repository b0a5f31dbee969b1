"""Orders of events in which a cache could mislead a reconcile."""

import tracemalloc
from unittest import mock

import pytest

from tests.store.world import ReadLive, body, child, new_spec, parent
from trimtab import ConfigMap, Key, Pod
from trimtab.engine.backend import Change
from trimtab.engine.outcome import Outcome
from trimtab.kube.selectors import Selector
from trimtab.spec.streams import OWNER_INDEX
from trimtab.store.claims import Claim


def labelled(version, target):
    return body(Pod, "pod", version, labels={"for": target})


def claimed(world):
    world.deliver(parent(2))
    return world.claim()


def test_the_higher_version_wins_against_a_watch_and_against_a_list(world):
    world.write(child(9))
    world.deliver(child(5))
    assert world.children() == [("child", 9)]
    world.relist([child(9)], 10, meanwhile=lambda: world.write(child(11), child(9)))
    assert world.children() == [("child", 11)]


def test_versions_are_compared_as_numbers_of_any_length(world):
    huge = 2**70
    for version in (99, 100, huge + 1, huge):
        world.write(child(version))
    assert world.children() == [("child", huge + 1)]


@pytest.mark.parametrize("first", ["write-through", "another stream"])
def test_keys_of_the_old_and_new_label_both_run_whoever_stored_it_first(world, first):
    world.deliver(labelled(2, "a"))
    world.drain()
    if first == "write-through":
        writer = Claim("main", Key("ns", "writer"), "")
        world.write(labelled(3, "b"), labelled(2, "a"), claim=writer)
    else:
        world.deliver(labelled(3, "b"), narrowed=False)
    world.deliver(labelled(3, "b"), narrowed=True)
    assert sorted(world.drain()) == ["a", "b"]


def test_a_late_write_through_of_an_object_deleted_since_leaves_no_ghost(world):
    world.relist([], 6)
    world.write(child(4))
    assert world.children() == []


def test_a_late_write_through_that_arrives_during_the_list_leaves_no_ghost(world):
    world.relist([], 6, meanwhile=lambda: world.write(child(4)))
    assert world.children() == []


def test_a_creation_after_the_lists_snapshot_survives_the_list(world):
    world.relist([], 6, meanwhile=lambda: world.write(child(7)))
    assert world.children() == [("child", 7)]


def test_a_deleted_object_stays_gone_under_a_lagging_watch(world):
    world.write(child(3))
    world.write(child(3), child(3), gone=True)
    for lagging in (child(3), child(4, deletionTimestamp="2026-01-01T00:00:00Z")):
        world.deliver(lagging)
        assert world.children() == []
    world.deliver(child(5), removed=True)
    assert world.cached("pods") == []


def test_a_deleted_object_stays_gone_under_a_lagging_list(world):
    world.deliver(child(3))
    world.relist([child(3)], 4, meanwhile=lambda: world.write(child(3), child(3), gone=True))
    assert world.children() == []


def test_a_name_can_be_reused_while_the_watch_still_speaks_of_the_old_object(world):
    world.write(child(3, uid="old"), child(3, uid="old"), gone=True)
    world.write(child(5, uid="new"))
    world.deliver(child(3, uid="old"))
    world.deliver(child(4, uid="old"), removed=True)
    assert world.children() == [("child", 5)]


def test_leaving_a_selector_is_not_deletion(world):
    world.deliver(labelled(2, "a"))
    world.write(body(Pod, "pod", 3), labelled(2, "a"))
    world.deliver(labelled(3, "a"), removed=True, narrowed=True)
    assert world.backend().lister.get(Pod.kind, Key("ns", "pod")) == body(Pod, "pod", 3)
    assert world.backend().lister.select(Pod.kind, "ns", Selector.of("for=a")) == []


def test_a_body_is_stored_once_and_goes_with_its_last_stream(world):
    world.sync(new_spec("other"))
    for controller in ("main", "other"):
        world.deliver(child(2), controller=controller)
    assert len(world.cached()) == 1
    world.deliver(child(3), removed=True, controller="other")
    assert world.children() == [("child", 2)]
    world.deliver(child(3), removed=True)
    assert world.cached() == []


def test_a_list_tells_the_owner_of_a_child_that_went_unseen(world):
    world.deliver(child(2))
    world.drain()
    world.relist([], 9)
    assert (world.children(), world.drain()) == ([], ["a"])


def test_reads_come_in_pages(world):
    world.relist([child(2, f"child{number:04}") for number in range(1001)], 2)
    assert len(world.children()) == 1001
    world.relist([], 3)
    assert world.cached() == []


def test_an_unconfirmed_write_makes_its_key_read_live_until_the_streams_pass_that_read(world):
    claim = claimed(world)
    pods = next(s for s in world.spec["main"].streams if s.kind == Pod.kind and not s.selector)
    claim.unconfirmed_write = f'{{"{pods.id}": "7"}}'
    world.finish(claim)

    world.deliver(child(6))
    claim = world.claim()
    with pytest.raises(ReadLive):
        world.backend(claim).lister.get(Pod.kind, Key("ns", "child"))
    assert world.backend(claim).lister.get(ConfigMap.kind, Key("ns", "a")) == parent(2)
    world.finish(claim)
    world.deliver(child(7))
    assert world.backend(world.claim()).lister.get(Pod.kind, Key("ns", "child")) == child(7)


def test_a_forged_index_entry_does_not_make_an_object_a_child(world):
    world.deliver(child(2, owner="b"))
    for index in world.redis.keys("*:index:*"):
        world.redis.zadd(index, {"@owner\0a-uid\0ns/child": 0})
    assert world.children("a") == []


def test_a_new_version_of_a_controller_is_served_only_once_its_own_cache_is_built(world):
    old, new = new_spec(), new_spec(indexed=True)
    claim = claimed(world)
    old_backend = world.backend(claim)
    world.deliver(parent(3, "b"))

    world.lead(new)
    assert (world.queue.claim(old), world.queue.claim(new)) == (None, None)
    with pytest.raises(ReadLive):
        old_backend.lister.get(ConfigMap.kind, Key("ns", "b"))
    world.relist([parent(2), parent(3, "b"), parent(1, "c")], 3)
    assert world.queue.claim(old) is None
    assert sorted(world.drain()) == ["b", "c"]


def test_a_write_under_the_old_version_counts_as_unconfirmed(world):
    claim = claimed(world)
    old_backend = world.backend(claim)
    world.sync(new_spec(indexed=True))
    old_backend.record(Change(Pod.kind, None, child(5)))
    world.queue.finish(old_backend.spec, claim, Outcome("success", wrote=True))
    assert world.claim().unconfirmed_write == "?"


def test_collection_removes_retired_streams_and_abandoned_controllers(world):
    world.sync(new_spec("abandoned"), bodies=[parent(1, "only-theirs")])
    world.finish(world.claim("abandoned"), "terminal")
    world.deliver(child(2))
    world.sync(new_spec(indexed=True), bodies=[parent(1)], version=3)
    world.redis.hset(world.key("controller", "abandoned"), "led", 0)

    world.maintenance.collect()
    assert world.cached() == ["ns/a"]
    assert world.redis.keys("trimtab:epoch:*:keys:abandoned") == []
    assert list(world.maintenance.fleet_state().controllers) == ["main"]


def test_a_watcher_keeps_nothing_of_what_it_lists(world):
    def peak_bytes(pages):
        lead = world.cache_writers["main"]
        stream = lead.spec.streams[0]
        listed = (([parent(2, f"p{page}-{n}") for n in range(100)], "2") for page in range(pages))
        tracemalloc.start()
        try:
            lead.relist(stream, listed, lead.position(stream))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(20) < 2 * peak_bytes(2)


@pytest.mark.parametrize(("children", "reads"), [(3, 0), (70, 1)])
def test_a_claim_brings_its_object_and_its_children_unless_they_are_many(
    world, monkeypatch, children, reads
):
    monkeypatch.setattr("trimtab.store.claim_reads.FRESH_SECONDS", 600)
    world.relist([parent(2), *(child(2, f"child{number}") for number in range(children))], 2)
    backend = world.backend(world.claim())
    with mock.patch.object(world.store, "exchange", wraps=world.store.exchange) as exchange:
        assert backend.lister.primary(Key("ns", "a")) == parent(2)
        assert len(backend.lister.find(Pod.kind, "ns", OWNER_INDEX, "a-uid")) == children
    owned = world.spec["main"].streams[1].id
    assert [call.args[1]["stream"] for call in exchange.call_args_list].count(owned) == reads


def test_a_pass_sees_its_own_write_and_not_what_the_claim_brought(world):
    backend = world.backend(claimed(world))
    backend.record(Change(Pod.kind, None, child(3)))
    assert backend.lister.find(Pod.kind, "ns", OWNER_INDEX, "a-uid") == [child(3)]
