"""What `status` and `explain` make of an author's mistakes. The tests share one fleet."""

import pytest

from tests.operations import subjects
from tests.operations.subjects import Gadget
from tests.support.fixtures import show_logs
from trimtab import ConfigMap, Service
from trimtab.testing import Cluster, Fleet, eventually


@pytest.fixture(scope="module")
def fleet(control_plane, tmp_path_factory):
    cluster = Cluster.in_new_namespace(control_plane.api)
    config = {"controllers": {"gadget": {"namespaces": [cluster.namespace]}}}
    folder = tmp_path_factory.mktemp("diagnoses")
    with Fleet(control_plane, folder, load=[subjects.__file__], config=config) as fleet:
        fleet.cluster = cluster
        fleet.install()
        fleet.start("watch", "worker")
        fleet.await_serving()
        yield fleet
        show_logs(fleet)


@pytest.fixture
def explained(fleet, cli):
    def explained(name, *words):
        return cli(fleet, "explain", f"gadget/{name}", "-n", fleet.cluster.namespace, *words)

    return explained


@pytest.fixture
def history(fleet, explained):
    def history(name):
        fleet.await_idle("gadget")
        (account,) = explained(name, "-o", "json").json["controllers"]
        namespace = f"{fleet.cluster.namespace}/"
        return [(e["cause"].replace(namespace, ""), e["result"]) for e in account["reconciles"]]

    return history


def create(fleet, name, **spec):
    fleet.cluster.create(Gadget(metadata={"name": name, "labels": {"team": "ours"}}, spec=spec))
    fleet.await_idle("gadget")


def test_an_object_that_left_the_selector_did_not_go(fleet, history, explained):
    create(fleet, "left")
    fleet.cluster.patch(Gadget, "left", {"metadata": {"labels": {"team": "theirs"}}})
    assert history("left")[0] == ('Gadget left left the selector "team in (ours)"', "skipped")
    assert "gone" not in explained("left").out


def test_an_object_that_fails_its_when_did_not_go(fleet, history, explained):
    create(fleet, "turned-down")
    fleet.cluster.patch(Gadget, "turned-down", {"spec": {"ignored": True}})
    assert history("turned-down")[0] == ("Gadget turned-down changed", "success")
    assert "ignored: the controller's `when` test turns it down" in explained("turned-down").out


def test_a_deleted_object_is_not_mistaken_for_its_successor(fleet, history):
    create(fleet, "twice")
    fleet.cluster.delete(Gadget, "twice")
    fleet.await_idle("gadget")
    deleted = ('Gadget twice was deleted, or left the selector "team in (ours)"', "gone")
    eventually(lambda: history("twice")[0] == deleted)
    create(fleet, "twice")
    assert history("twice")[:2] == [("Gadget twice appeared", "success"), deleted]


def test_a_child_that_left_the_cache_or_lost_its_label_did_not_go(fleet, history):
    create(fleet, "parent", child=True)
    fleet.cluster.patch(ConfigMap, "parent", {"data": {"uncached": "yes"}})
    eventually(lambda: history("parent")[0] == ("ConfigMap parent changed", "success"))
    fleet.cluster.patch(ConfigMap, "parent", {"metadata": {"labels": {"part": None}}})
    left = ('ConfigMap parent left the selector "part in (yes)"', "success")
    eventually(lambda: left in history("parent"))


def test_without_a_selector_a_removal_is_a_deletion(fleet, history):
    create(fleet, "served")
    spec = {"type": "ExternalName", "externalName": "example.invalid"}
    fleet.cluster.create(Service(metadata={"name": "served"}, spec=spec))
    fleet.await_idle("gadget")
    fleet.cluster.delete(Service, "served")
    eventually(lambda: history("served")[0] == ("Service served was deleted", "success"))
