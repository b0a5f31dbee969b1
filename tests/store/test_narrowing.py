"""`Controller.cache` and `Controller.total`: other people's objects cost little or nothing."""

from collections import Counter
from contextlib import nullcontext
from itertools import count
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.store.world import ReadLive, World, body, new_spec, parent
from tests.support.passes import spec_of
from trimtab import ConfigError, ConfigMap, Controller, Key, Node, Pod
from trimtab.kube.projection import Projection
from trimtab.kube.selectors import Selector
from trimtab.store.claims import Claim


def controller_of(**options):
    controller = Controller("main", ConfigMap, **options)
    controller.reconcile(lambda obj, ctx: None)
    return controller


def narrowed():
    controller = controller_of()
    controller.watch(Pod)(lambda pod: [Key("ns", pod.labels["for"])] if "for" in pod.labels else [])
    controller.cache(Pod, when=lambda pod: "ours" in pod.labels, fields=["spec.asks"])

    @controller.index(Pod)
    def by_ask(pod):
        return pod.spec.get("asks", {})

    @controller.total(Pod)
    def asked(pod):
        return {name: int(amount) for name, amount in pod.spec.get("asks", {}).items()}

    return spec_of(controller)


def pod(version, name="p", asks=None, **labels):
    asked = {"asks": {key: str(amount) for key, amount in (asks or {}).items()}}
    return body(Pod, name, version, labels=labels) | {"spec": {**asked, "other": "text"}}


def sums(world):
    return dict(world.lister().sums(world.spec["main"].controller.totals[0]))


def test_only_the_named_fields_of_the_wanted_objects_are_kept(world):
    world.sync(narrowed(), bodies=[pod(2, "ours", ours="1"), pod(2, "theirs")])
    lister = world.lister()
    assert world.cached("pods") == ["ns/ours"]
    assert lister.get(Pod.kind, Key("ns", "ours"))["spec"] == {"asks": {}}
    with pytest.raises(ReadLive):
        lister.get(Pod.kind, Key("ns", "theirs"))


def test_a_list_of_a_kind_that_is_cached_in_part_is_never_answered_from_the_cache():
    (pods,) = narrowed().streams_for(Pod.kind)
    assert not pods.covers(Selector.of("ours"))


def test_an_object_that_is_not_cached_still_wakes_its_old_and_new_keys(world):
    world.sync(narrowed())
    world.deliver(pod(2, **{"for": "a"}))
    assert world.drain() == ["a"]
    world.deliver(pod(3, **{"for": "b"}))
    assert sorted(world.drain()) == ["a", "b"]
    world.deliver(pod(4))
    assert (world.drain(), world.cached("pods")) == (["b"], [])


@pytest.mark.parametrize("labels", [{}, {"for": "a"}])
def test_a_late_write_does_not_bring_back_an_object_that_is_no_longer_wanted(world, labels):
    world.sync(narrowed())
    writer, (stream,) = world.cache_writers["main"], world.spec["main"].streams_for(Pod.kind)

    def pages():
        yield [pod(4, **labels)], "5"
        world.write(pod(3, ours="1"))

    writer.relist(stream, pages(), writer.position(stream))
    with pytest.raises(ReadLive):
        world.lister().get(Pod.kind, Key("ns", "p"))


def test_a_controller_that_keeps_whole_objects_is_not_given_anothers_parts(world):
    world.sync(narrowed(), bodies=[pod(2, ours="1")])
    world.sync(new_spec("other"), bodies=[pod(2, ours="1")])
    whole = world.backend(Claim("other", Key("ns", "a"), "")).lister.get(Pod.kind, Key("ns", "p"))
    assert whole == pod(2, ours="1")


AMOUNTS = st.dictionaries(st.sampled_from(["cpu", "a b"]), st.integers(-(10**30), 10**30))
STEPS = st.lists(st.tuples(st.sampled_from("pq"), st.none() | AMOUNTS, st.booleans()), max_size=8)


@settings(max_examples=25)
@given(steps=STEPS)
def test_sums_are_exact_through_changes_deletions_and_lists(redis_server, steps):
    world, live = World(redis_server), {}
    world.sync(narrowed())
    for version, (name, asks, is_missed) in enumerate(steps, start=2):
        live[name] = pod(version, name, asks)
        event = live.pop(name) if asks is None else live[name]
        if is_missed:
            world.relist(list(live.values()), version)
        else:
            world.deliver(event, removed=asks is None)
    expected = Counter()
    for each in live.values():
        expected.update({name: int(amount) for name, amount in each["spec"]["asks"].items()})
    assert Counter(sums(world)) == expected
    world.store.close()


def test_an_object_whose_amounts_are_refused_spoils_no_others(world):
    too_many = dict.fromkeys(map(str, range(1000)), 1)
    bodies = [pod(2, "a", {"cpu": 1}), pod(2, "b", {"cpu": "x"}), pod(2, "c", too_many)]
    world.sync(narrowed(), bodies=bodies)
    assert sums(world) == {"cpu": 1}


def test_a_read_after_the_sums_is_no_older_than_they_are(world):
    world.sync(narrowed(), bodies=[pod(2, asks={"cpu": 1}, ours="1")])
    lister, (total,) = world.backend().lister, world.spec["main"].controller.totals
    assert lister.get(Pod.kind, Key("ns", "p"))["spec"] == {"asks": {"cpu": "1"}}
    world.deliver(pod(3, asks={"cpu": 2}, ours="1"))
    assert lister.sums(total) == {"cpu": 2}
    assert lister.get(Pod.kind, Key("ns", "p"))["spec"] == {"asks": {"cpu": "2"}}


def test_the_sums_are_live_once_a_list_of_their_kind_was(world):
    world.sync(narrowed(), bodies=[parent(2), pod(2, asks={"cpu": 1}, ours="1")])
    lister, (total,) = world.backend(world.claim()).lister, world.spec["main"].controller.totals
    world.redis.delete(*world.redis.keys("*:bodies:pods*"))
    with pytest.raises(ReadLive):
        lister.find(Pod.kind, "ns", "by_ask", "cpu")
    with pytest.raises(ReadLive):
        lister.sums(total)


@pytest.mark.parametrize("catches_up", [False, True])
def test_after_an_unconfirmed_write_sums_wait_a_little_for_their_stream(
    world, monkeypatch, catches_up
):
    world.sync(narrowed(), bodies=[parent(2)])
    (pods,), (total,) = (spec := world.spec["main"]).streams_for(Pod.kind), spec.controller.totals
    claim = world.claim()
    claim.unconfirmed_write = f'{{"{pods.id}": "7"}}'
    arriving = pod(7 if catches_up else 6, asks={"cpu": 1})
    clock = SimpleNamespace(
        monotonic=count(0, 0.3).__next__, sleep=lambda _: world.deliver(arriving)
    )
    monkeypatch.setattr("trimtab.store.claim_lister.time", clock)
    with nullcontext() if catches_up else pytest.raises(ReadLive):
        assert world.backend(claim).lister.sums(total) == {"cpu": 1}


def test_a_projection_goes_into_lists_and_keeps_a_field_whole_beside_its_parts():
    given = {"a": [{"b": 1, "c": 2}, 3], "d": {"e": 4, "f": 5}, "g": 6, "metadata": {"uid": "u"}}
    kept = Projection(["a.b", "d.e", "d", "absent.x"]).of(given)
    assert kept == {"a": [{"b": 1}, 3], "d": {"e": 4, "f": 5}, "metadata": {"uid": "u"}}


@pytest.mark.parametrize(
    ("declare", "problem"),
    [
        (lambda c: c.cache(ConfigMap, when=lambda obj: True), "cannot narrow the primary kind"),
        (lambda c: c.cache(Pod, fields=["spec"]), "no `fields` for an owned kind"),
        (lambda c: c.cache(Node, fields=[]), "needs that kind to be owned or watched"),
        (lambda c: c.cache(Pod, fields="spec.nodeName"), "takes a list of paths"),
        (lambda c: c.cache(Pod, fields=["spec.containers[*].name"]), "takes a list of paths"),
        (lambda c: [c.cache(Pod), c.cache(Pod)], r"calls cache\(Pod\) twice"),
        (lambda c: c.total(Pod)(lambda pod: {}), "with no selector"),
    ],
)
def test_a_declaration_that_cannot_work_is_refused(declare, problem):
    controller = controller_of(owns={Pod: "ours"})
    with pytest.raises(ConfigError, match=problem):
        declare(controller)
        spec_of(controller)
