"""`check_faults` passes sound controllers, and names the write at which each faulty one breaks."""

import re
import secrets

import pytest

from tests.authoring import subjects
from tests.authoring.findings import findings
from tests.authoring.subjects import Database, database
from trimtab import ConfigMap
from trimtab.testing import Harness, check_faults

slow = pytest.mark.slow


def created_and_resized(controller):
    def scenario(cluster):
        harness = Harness(cluster, controller)
        cluster.create(database())
        harness.settle()
        cluster.patch(Database, "main", {"spec": {"size": 2}})
        harness.settle()

    return scenario


def rented_and_released(name_of):
    def scenario(cluster):
        cloud = set()
        harness = Harness(cluster, subjects.renting_from(cloud, name_of))
        cluster.create(database())
        harness.settle()
        cluster.delete(Database, "main")
        harness.settle()
        assert not cloud, "a disk was left behind"

    return scenario


def test_an_outside_resource_that_leaks_is_found(cluster):
    found = findings(rented_and_released(lambda db: secrets.token_hex(8)), cluster, only="crash")
    assert list(found) == ["crash before write 2 (patch Database/main/status"]
    assert "a disk was left behind" in found.popitem()[1]


@slow
def test_it_does_not_leak_under_a_name_that_follows_from_the_object(cluster, capsys):
    check_faults(rented_and_released(lambda db: db.uid))(cluster)
    assert "11 faults tried" in capsys.readouterr().out


@slow
def test_uids_times_generated_names_and_namespaces_raise_no_alarm(cluster, capsys):
    check_faults(created_and_resized(subjects.full_of_chance))(cluster)
    assert "11 faults tried" in capsys.readouterr().out


@slow
def test_a_duplicate_child_is_found(cluster):
    found = findings(created_and_resized(subjects.random_names), cluster)
    assert [name.partition(" (")[0] for name in found] == [
        "crash after write 1",
        "lost reply to write 1",
        "crash before write 2",
    ]
    assert all(re.search(r"ConfigMap/data-\w+ should not exist", each) for each in found.values())


@slow
def test_work_that_is_skipped_after_a_crash_is_found(cluster):
    found = findings(created_and_resized(subjects.status_first), cluster, only="crash after")
    assert "ConfigMap/main is missing" in found.pop(
        "crash after write 1 (patch Database/main/status"
    )
    assert not found


@slow
def test_a_lost_reply_taken_for_a_failure_is_found_unless_it_is_ignored(cluster):
    scenario = created_and_resized(subjects.gives_up)
    found = findings(scenario, cluster)
    assert list(found) == ["lost reply to write 1 (apply ConfigMap/main"]
    assert 'Database/main status.phase is "Failed", not "Ready"' in found.popitem()[1]
    check_faults(scenario, only="lost reply to write 1", ignore=["Database.status.phase"])(cluster)


@slow
def test_a_retry_that_can_never_succeed_is_found(cluster):
    found = findings(created_and_resized(subjects.creates_twice), cluster, only="crash after")
    report = found.pop("crash after write 1 (create ConfigMap/main")
    assert "never goes quiet" in report
    assert "keeps failing: AlreadyExists" in report
    assert not found


@slow
def test_counting_on_every_event_is_found_unless_the_object_is_ignored(cluster):
    scenario = created_and_resized(subjects.edge_triggered)
    check_faults(scenario, only="missed", ignore=["ConfigMap/ma*"])(cluster)
    found = findings(scenario, cluster, ignore=["ConfigMap/other", "Secret/main"])
    assert list(found) == ["missed events of step 1"]
    assert "ConfigMap/main is missing" in found.popitem()[1]


@slow
def test_random_values_that_fall_out_of_step_are_found(cluster):
    found = findings(created_and_resized(subjects.two_passwords), cluster, only="crash after")
    assert list(found) == ["crash after write 1 (create ConfigMap/main"]
    assert "status.id no longer agrees with ConfigMap/main data.id" in found.popitem()[1]


@slow
def test_a_side_effect_of_every_pass_is_found(cluster):
    def scenario(cluster):
        bills = []
        harness = Harness(cluster, subjects.controller_of(lambda db, ctx: bills.append(db.name)))
        cluster.create(database())
        harness.settle()
        assert bills == ["main"]

    assert list(findings(scenario, cluster)) == ["repeated reconciles"]


@slow
def test_a_step_that_also_acts_outside_kubernetes_is_not_hurried(cluster, capsys):
    @check_faults(only="missed")
    def scenario(cluster):
        cloud = {"phase": "Creating"}
        harness = Harness(cluster, subjects.polling(cloud))
        cluster.create(database())
        harness.settle()
        cloud["phase"] = "Ready"
        cluster.create(ConfigMap(metadata={"name": "note"}))
        harness.settle()

    scenario(cluster)
    assert "could not be tried: missed events of step 1" in capsys.readouterr().out
