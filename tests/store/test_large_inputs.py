"""What a call costs follows what changed, and is bounded whatever an object holds."""

from unittest import mock

import pytest

from tests.store.world import body, child, parent
from tests.support.passes import spec_of
from trimtab import ConfigMap, Controller, Key, Pod
from trimtab.engine.backend import Change
from trimtab.kube.selectors import Selector
from trimtab.store import preloads
from trimtab.store.cache_writer import Observed


def listed(obj, name):
    return obj.annotations.get(name, "").split()


def linked():
    """Each object has the index values in its annotation `has`. A Pod names those in `names`."""
    controller = Controller("main", ConfigMap)
    controller.reconcile(lambda obj, ctx: None)

    @controller.index(ConfigMap)
    def by_value(config):
        return listed(config, "has")

    @controller.index(Pod)
    def pods_by_value(pod):
        return listed(pod, "has")

    @controller.watch(Pod)
    def named(pod):
        yield from map(by_value.having, listed(pod, "names"))
        yield from map(pods_by_value.having, listed(pod, "follows"))
        yield from map(Key.parse, listed(pod, "keys"))

    return spec_of(controller)


def having(kind, name, version=2, **words):
    return body(kind, name, version, annotations={k: " ".join(v) for k, v in words.items()})


def fresh(world):
    return world.maintenance.fleet_state().controllers["main"].fresh


def found(world, value):
    bodies = world.backend().lister.find(ConfigMap.kind, "ns", "by_value", value)
    return [each["metadata"]["name"] for each in bodies]


def test_events_that_name_the_same_keys_expand_them_once_and_in_steps(world):
    world.sync(linked(), bodies=[having(ConfigMap, f"c{n}", has=["x"]) for n in range(3000)])
    writer = world.cache_writers["main"]
    events = [Observed(having(Pod, f"p{n}", 3 + n, names=["x"])) for n in range(100)]
    world.redis.config_resetstat()
    with world.operations() as operations:
        writer.deliver(writer.spec.streams[1], events, "200")
    assert world.commands() < 300
    assert 2 < len(operations) < 10
    assert fresh(world) == 3000


def test_an_expansion_that_its_watcher_left_is_finished_by_the_next(world, monkeypatch):
    world.sync(linked(), bodies=[having(ConfigMap, f"c{n}", has=["x"]) for n in range(1500)])
    with monkeypatch.context() as dying:
        dying.setattr(world.cache_writers["main"], "_expand", lambda result: None)
        world.deliver(having(Pod, "p", 3, names=["x"]))
    assert fresh(world) < 1500
    world.lead(spec := world.spec["main"])
    world.cache_writers["main"].position(spec.streams[0])
    assert fresh(world) == 1500


def test_an_event_during_an_expansion_also_reaches_the_keys_behind_its_cursor(world, monkeypatch):
    world.sync(linked(), bodies=[having(ConfigMap, f"c{n:04}", has=["x"]) for n in range(1500)])
    with monkeypatch.context() as slow:
        slow.setattr(world.cache_writers["main"], "_expand", lambda result: None)
        world.deliver(having(Pod, "p", 3, names=["x"]))
    world.finish(first := world.claim())
    world.deliver(having(Pod, "q", 4, names=["x"]))
    assert (first.key.name, fresh(world)) == ("c0000", 1500)


def test_objects_that_name_each_other_in_a_circle_are_each_reached(world):
    ring = [
        having(Pod, f"p{n}", has=[f"v{n}"], follows=[f"v{(n + 1) % 5}"], keys=[f"ns/k{n}"])
        for n in range(5)
    ]
    world.sync(linked(), bodies=ring)
    world.drain()
    world.deliver(having(Pod, "outsider", 3, follows=["v2"]))
    assert sorted(world.drain()) == [f"k{n}" for n in range(5)]


@pytest.mark.parametrize(
    "values",
    [[f"v{n}" for n in range(20_000)], ["x" * 100_000], [f"{n:0300}" for n in range(100)]],
    ids=["many", "long", "both"],
)
def test_an_object_with_outsize_index_values_is_found_by_them_and_stored_small(world, values):
    plain = having(ConfigMap, "plain", has=["other"])
    world.sync(linked(), bodies=[having(ConfigMap, "outsize", has=values), plain])
    world.drain()
    assert (found(world, values[-1]), found(world, "other")) == (["outsize"], ["plain"])
    assert world.redis.hstrlen(world.key("records", "configmaps/v1"), "ns/outsize") < 1000
    index = world.spec["main"].controller.indexes[0]
    assert world.cache_writers["main"].values_in(index, None) == {*values, "other"}

    world.deliver(having(Pod, "p", 3, names=values[-1:]))
    assert world.drain() == ["outsize"]


@pytest.mark.parametrize("namespaces", [1, 5000])
def test_an_object_with_very_many_keys_reaches_them_before_and_after_it_changes(world, namespaces):
    world.sync(linked(), bodies=[parent(2, "c0")])
    world.drain()
    keys = [f"ns{n % namespaces or ''}/c{n}" for n in range(5000)]
    world.deliver(having(Pod, "p", 3, keys=keys))
    assert world.redis.hstrlen(world.key("records", "pods/v1"), "ns/p") < 1000
    assert world.drain() == ["c0"]
    world.deliver(having(Pod, "p", 4))
    assert world.drain() == ["c0"]


def test_a_batch_whose_records_name_many_keys_is_taken_in_parts(world):
    pods = [having(Pod, f"p{n}", keys=[f"ns/{n}-{k}" for k in range(400)]) for n in range(20)]
    world.sync(linked(), bodies=pods)
    writer = world.cache_writers["main"]
    emptied = [Observed(having(Pod, f"p{n}", 3 + n)) for n in range(20)]
    with world.operations() as operations:
        writer.deliver(writer.spec.streams[1], emptied, "30")
    assert len(operations) > 5
    assert (fresh(world), world.maintenance.checkpoint(writer.spec.streams[1])) == (8000, "30")


def at_the_limits(number, version=2):
    keys = [f"ns/{k:040}" for k in range(500)]
    return having(Pod, f"p{number}", version, has=[f"{k:020}" for k in range(199)], keys=keys)


def test_a_list_of_the_largest_records_is_whole(world):
    world.sync(linked(), bodies=[at_the_limits(n) for n in range(150)])
    assert len(world.lister().select(Pod.kind, "ns", Selector.of(""))) == 150


def test_a_commit_that_runs_out_of_time_makes_the_other_keys_read_live(world):
    names = [f"c{n}" for n in range(4)]
    pods = [at_the_limits(n) for n in range(60)]
    world.sync(linked(), bodies=[*(parent(2, name) for name in names), *pods])
    claims = [world.claim() for _ in names]
    for place, claim in enumerate(claims):
        for number in range(place * 15, place * 15 + 15):
            world.backend(claim).record(Change(Pod.kind, None, having(Pod, f"p{number}", 3)))
    commits, turns = world.queue._commits_of(world.spec["main"]), []
    with mock.patch.object(commits, "submit", turns.append):
        for claim in claims:
            world.finish(claim, wrote=True)
    commits._commit(turns)

    again = {c.key.name: c for c in iter(world.claim, None)}
    first = world.lister().get(Pod.kind, Key("ns", "p0"))
    assert first["metadata"]["resourceVersion"] == "3"
    assert again[claims[-1].key.name].unconfirmed_write == "?"


def test_a_change_among_many_children_is_all_that_is_read_again(world):
    world.relist([child(2, f"c{n:04}") for n in range(1000)], 2)
    assert len(world.children()) == 1000
    world.deliver(child(3, "c0001"))
    world.deliver(child(4, "c0002"), removed=True)
    world.deliver(child(5, "c0003", owner="b"))
    world.deliver(child(6, "new"))
    world.write(child(2, "c0004"), child(2, "c0004"), gone=True)

    world.redis.config_resetstat()
    children = world.children()
    assert world.redis.info("stats")["total_net_output_bytes"] < 5000
    assert children[:3] + children[-1:] == [("c0000", 2), ("c0001", 3), ("c0005", 2), ("new", 6)]
    assert len(children) == 998


@pytest.mark.parametrize("loss", ["trimmed log", "new epoch"])
def test_a_kept_answer_is_read_again_if_the_log_cannot_tell_what_changed(world, loss):
    children = [child(2, f"c{n}") for n in range(100)]
    world.relist(children, 2)
    assert len(world.children()) == 100
    if loss == "new epoch":
        world.cache_writers["main"].start_over()
        world.sync(bodies=children[2:], version=4)
    else:
        world.deliver(child(3, "c0"), removed=True)
        world.deliver(child(4, "c1"), removed=True)
        world.redis.xtrim(world.key("log", "pods/v1"), 1, approximate=False)
    assert len(world.children()) == 98


def test_claims_learn_to_bring_what_their_passes_read(world, monkeypatch):
    monkeypatch.setattr("trimtab.store.claim_reads.FRESH_SECONDS", 600)
    names = [f"c{n}" for n in range(preloads.WINDOW + 1)]
    pods = [having(Pod, f"{name}-head", has=[name]) for name in names]
    world.sync(linked(), bodies=[*(parent(2, name) for name in names), *pods])
    trips = []
    while claim := world.claim():
        name, lister = claim.key.name, world.backend(claim).lister
        with world.operations() as operations:
            assert lister.primary(claim.key) == parent(2, name)
            assert lister.get(Pod.kind, Key("ns", f"{name}-absent")) is None
            assert len(lister.find(Pod.kind, "ns", "pods_by_value", name)) == 1
        trips.append(len(operations))
        world.finish(claim)
    assert (trips[0], trips[-1]) == (2, 0)


def test_a_slow_pass_sees_both_its_own_writes_and_newer_changes(world):
    world.deliver(parent(2))
    backend = world.backend(claim := world.claim())
    assert backend.lister.get(Pod.kind, Key("ns", "theirs")) is None
    backend.record(Change(Pod.kind, None, child(4, "ours")))
    world.deliver(child(3, "theirs"))
    claim.reads.expire()
    pods = [backend.lister.get(Pod.kind, Key("ns", name)) for name in ("ours", "theirs")]
    assert pods == [child(4, "ours"), child(3, "theirs")]


def test_a_large_body_is_compressed(world):
    large = parent(2) | {"data": {"text": "the same again " * 10_000}}
    world.deliver(large)
    assert world.redis.hstrlen(world.key("bodies", "configmaps/v1"), "ns/a") < 5000
    assert world.backend().lister.get(ConfigMap.kind, Key("ns", "a")) == large
