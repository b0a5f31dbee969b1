"""A real Deployment controller answers each rollout with events, which would drive the loop."""

import pytest

from tests.support import spinners
from tests.support.fixtures import show_logs
from tests.support.spinners import Top
from trimtab import ConfigMap, Deployment, Key
from trimtab.engine.backend import Change
from trimtab.engine.hot_loops import HOT_AFTER, Loop, after_claim
from trimtab.testing import Cluster, Fleet, eventually

TEMPLATE = "spec.template.spec.containers[0].env[0].value"


@pytest.fixture(scope="module")
def spinning(control_plane, tmp_path_factory):
    cluster = Cluster.in_new_namespace(control_plane.api)
    config = {"controllers": {n: {"namespaces": [cluster.namespace]} for n in ("top", "specs")}}
    folder = tmp_path_factory.mktemp("loops")
    with Fleet(control_plane, folder, load=[spinners.__file__], config=config | {"lease": 2}) as f:
        f.install()
        f.start("watch", "worker")
        f.await_serving()
        yield f, cluster
        show_logs(f)


def looping(fleet, team):
    return {each.key.name: each.last.rewrote for each in fleet.maintenance.looping(team)}


@pytest.mark.parametrize(
    ("team", "random", "kind", "field"),
    [
        ("top", "template", "Deployment", TEMPLATE),
        ("specs", "template", "Deployment", TEMPLATE),
        ("top", "data", "ConfigMap", "data.v"),
        ("top", "status", "Top", "status.seen"),
    ],
)
def test_a_loop_is_slowed_and_named_until_it_is_mended(spinning, cli, team, random, kind, field):
    (fleet, cluster), name = spinning, f"{team}-{random}"
    cluster.create(Top(metadata={"name": name, "labels": {"team": team}}, spec={"random": random}))
    told = f"{kind} {cluster.namespace}/{name} {field}"
    eventually(lambda: looping(fleet, team) == {name: told})
    eventually(lambda: [each for each in cluster.events("HotLoop") if told in each["note"]])

    about = fleet.maintenance.fleet_state().controllers[team].about
    key = Key(cluster.namespace, name)
    eventually(lambda: (fleet.maintenance.examine(team, about, key).due_in or 0) > 1)
    assert cluster.get(Deployment, name)["metadata"]["generation"] < 25

    if team == "top" and random != "data":
        about_it = "explain", f"top/{name}", "-n", cluster.namespace
        said = cli(fleet, *about_it).out
        assert f"It is in a hot loop: each reconcile rewrites {told}\nLook for a value" in said

        def account():
            accounts = cli(fleet, *about_it, "-o", "json").json["controllers"]
            return next((e["state"], e["rewrites"]) for e in accounts if e["controller"] == team)

        eventually(lambda: account() == ("slowed", told))
        shown = f"HotLoop\n  each reconcile rewrites {told}\n  {key}\n"
        assert shown in cli(fleet, "status").out

    cluster.patch(Top, name, {"spec": {"random": ""}})
    eventually(lambda: not looping(fleet, team))
    eventually(lambda: cluster.get(Top, name)["status"] == {"seen": "0 None"})


def test_retries_that_note_each_attempt_are_no_loop(spinning):
    fleet, cluster = spinning
    metadata = {"name": "retried", "labels": {"team": "top"}}
    cluster.create(Top(metadata=metadata, spec={"random": "attempt"}))
    eventually(lambda: int(cluster.get(Top, "retried")["status"]["seen"]) > HOT_AFTER + 2)
    assert looping(fleet, "top") == {}
    cluster.delete(Top, "retried")


@pytest.mark.parametrize("team", ["top", "specs"])
def test_an_object_that_follows_every_edit_of_itself_or_its_source_is_not_slowed(spinning, team):
    (fleet, cluster), name = spinning, f"busy-{team}"
    cluster.create(Top(metadata={"name": name, "labels": {"team": team}}, spec={}))
    cluster.create(ConfigMap(metadata={"name": f"{name}-source", "labels": {"for": name}}))
    for number in range(1, 30):
        if number < 15:
            cluster.patch(Top, name, {"spec": {"size": number}})
        else:
            cluster.patch(ConfigMap, f"{name}-source", {"data": {"n": str(number)}})
        seen = f"{number} {{}}" if number < 15 else f"14 {{'n': '{number}'}}"
        eventually(lambda seen=seen: cluster.get(Top, name)["status"] == {"seen": seen})
    assert f"{cluster.namespace}/{name}" not in fleet.log("worker")


def change(kind, name, before, after):
    def body(rest):
        return {"metadata": {"namespace": "ns", "name": name}} | rest

    return Change(kind.kind, before and body(before), body(after))


def status(number):
    return change(Top, "a", {"status": {"n": number}}, {"status": {"n": number + 1}})


def rollout(number):
    before, after = ({"spec": {"template": {"n": n}}} for n in (number, number + 1))
    return change(Deployment, "a", before, after)


def creation(number):
    return change(ConfigMap, f"c{number}", None, {})


def after_claims(writes, events, passes=4, every=1):
    loop = Loop()
    for claim in range(20):
        changes = [writes(claim * passes + each) for each in range(passes)]
        loop, _ = after_claim(
            loop._replace(events=events), changes, "Top ns/a", claim * every, repr
        )
    return loop


@pytest.mark.parametrize(
    ("is_hot", "loop"),
    [
        (True, after_claims(lambda n: [rollout(n)], "other")),
        (True, after_claims(lambda n: [rollout(n), creation(n)], "other")),
        (True, after_claims(lambda n: [rollout(n)], "own", passes=1)),
        (True, after_claims(lambda n: [status(n)], "")),
        (True, after_claims(lambda n: [creation(0)._replace(gone=n % 2 == 1)], "own")),
        (False, after_claims(lambda n: [creation(n)], "")),
        (False, after_claims(lambda n: [rollout(n)], "other", passes=1)),
        (False, after_claims(lambda n: [rollout(n)], "own", passes=1, every=3600)),
        (False, after_claims(lambda n: [status(n)], "other")),
        (False, after_claims(lambda n: [status(n), creation(n)], "")),
    ],
)
def test_only_a_rewrite_without_a_new_reason_counts(is_hot, loop):
    assert loop.is_hot == is_hot
