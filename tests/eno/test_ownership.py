"""Fields that the output drops are removed, whoever last wrote them. On a real API server."""

import json

import pytest

from tests.eno.manifests import config_map, item
from tests.eno.stage import SETTINGS
from tests.eno.test_resources import COMPOSITION, entry
from tests.support.passes import context_on, live_backend
from trimtab import ConfigMap, Deployment, Key, Secret, Service
from trimtab.controllers.eno import compositions
from trimtab.controllers.eno.resources.sync import sync_resource
from trimtab.controllers.eno.settings import EnoSettings

STRATEGIC = "application/strategic-merge-patch+json"
EITHER_WAY = pytest.mark.parametrize("disable_ssa", [False, True])


class Output:
    """One resource, through one synthesis after another."""

    def __init__(self, cluster, **settings):
        self._cluster, self._settings = cluster, EnoSettings(**SETTINGS, **settings)
        self._previous = self._current = None

    def becomes(self, manifest):
        manifest["metadata"]["namespace"] = self._cluster.namespace
        self._previous, self._current = self._current, entry(manifest)
        self.is_visited()

    def is_visited(self):
        """Returns the writes."""
        ctx = context_on(live_backend(compositions, self._cluster.api, self._settings))
        result = sync_resource(
            self._current, COMPOSITION, ctx, deleting=False, earlier=lambda _: self._previous
        )
        assert not result.failed, result
        self._current.state = result.state
        return ctx._writer.wrote


def by_hand(cluster, kind, patch, manager="kubectl-edit", subresource=""):
    path, query = kind.kind.path(cluster.namespace, "a", subresource), {"fieldManager": manager}
    cluster.api.request("PATCH", path, patch, query=query, content_type=STRATEGIC)


def web(container=None, **spec):
    labels = {"app": "a"}
    pod = {"containers": [{"name": "c", "image": "i", **(container or {})}]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"selector": {"matchLabels": labels}, "template": template, "paused": True, **spec}
    return item("apps/v1", "Deployment", "a", spec=spec)


def data(cluster):
    return cluster.get(ConfigMap, "a").get("data")


@EITHER_WAY
def test_a_field_edited_by_hand_goes_when_it_is_dropped(cluster, disable_ssa):
    output = Output(cluster, disable_ssa=disable_ssa)
    output.becomes(config_map("a", data={"kept": "1", "dropped": "1"}))
    by_hand(cluster, ConfigMap, {"data": {"dropped": "edited", "theirs": "1"}})
    output.becomes(config_map("a", data={"kept": "1"}))
    assert data(cluster) == {"kept": "1", "theirs": "1"}

    by_hand(cluster, ConfigMap, {"data": {"dropped": "now theirs"}})
    assert not output.is_visited()
    by_hand(cluster, ConfigMap, {"data": {"kept": "drifted"}})
    output.is_visited()
    assert data(cluster) == {"kept": "1", "theirs": "1", "dropped": "now theirs"}


@EITHER_WAY
def test_dropping_the_last_label_leaves_those_of_others(cluster, disable_ssa):
    output, labelled = Output(cluster, disable_ssa=disable_ssa), config_map("a")
    labelled["metadata"]["labels"] = {"ours": "1"}
    output.becomes(labelled)
    by_hand(cluster, ConfigMap, {"metadata": {"labels": {"ours": "2", "theirs": "1"}}})
    output.becomes(config_map("a"))
    assert cluster.get(ConfigMap, "a")["metadata"]["labels"] == {"theirs": "1"}


@EITHER_WAY
def test_a_key_that_is_dropped_from_string_data_goes(cluster, disable_ssa):
    output = Output(cluster, disable_ssa=disable_ssa)
    output.becomes(item("v1", "Secret", "a", stringData={"kept": "1", "old": "1", "edited": "1"}))
    by_hand(cluster, Secret, {"data": {"edited": "Mg==", "theirs": "Mg=="}})
    output.becomes(item("v1", "Secret", "a", stringData={"kept": "1"}))
    assert cluster.get(Secret, "a")["data"] == {"kept": "MQ==", "theirs": "Mg=="}
    assert not output.is_visited()


def test_a_field_goes_though_someone_erased_the_managed_fields(cluster):
    output = Output(cluster)
    output.becomes(config_map("a", data={"kept": "1", "dropped": "1"}))
    cluster.patch(ConfigMap, "a", {"metadata": {"managedFields": [{}]}})
    assert "managedFields" not in cluster.get(ConfigMap, "a")["metadata"]
    output.becomes(config_map("a", data={"kept": "1"}))
    assert data(cluster) == {"kept": "1"}


@pytest.mark.parametrize("created_by_another", [False, True])
def test_items_and_structs_go_whole_in_one_rollout(cluster, created_by_another):
    secret = {"name": "B", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}
    before = {
        "env": [{"name": "A", "value": "1"}, {"name": "B", "value": "1"}],
        "lifecycle": {"preStop": {"exec": {"command": ["a"]}}},
    }
    if created_by_another:
        cluster.create(web(before))
    output = Output(cluster)
    output.becomes(web(before))
    edits = {
        "name": "c",
        "env": [{"name": name, "value": "edited"} for name in "ABC"],
        "lifecycle": {"preStop": {"exec": {"command": ["b"]}}},
    }
    by_hand(cluster, Deployment, {"spec": {"template": {"spec": {"containers": [edits]}}}})
    generation = cluster.get(Deployment, "a")["metadata"]["generation"]

    output.becomes(web({"env": [secret]}))
    after = cluster.get(Deployment, "a")
    (container,) = after["spec"]["template"]["spec"]["containers"]
    assert container["env"] == [secret, {"name": "C", "value": "edited"}]
    assert "lifecycle" not in container
    assert after["metadata"]["generation"] == generation + 1


def test_a_port_is_told_from_its_twin_of_another_protocol(cluster):
    def service(*ports):
        return item("v1", "Service", "a", spec={"ports": [{"name": "web", "port": 80}, *ports]})

    output, udp = Output(cluster), {"name": "udp", "port": 80, "protocol": "UDP"}
    cluster.create(service(udp))
    output.becomes(service(udp))
    output.becomes(service())
    assert [each["name"] for each in cluster.get(Service, "a")["spec"]["ports"]] == ["web"]


def test_replicas_that_are_handed_to_an_autoscaler_stay(cluster):
    output = Output(cluster)
    output.becomes(web(replicas=2))
    by_hand(cluster, Deployment, {"spec": {"replicas": 7}}, "autoscaler", "scale")
    output.becomes(web())
    assert cluster.get(Deployment, "a")["spec"]["replicas"] == 7


def test_a_field_that_an_override_leaves_to_others_stays(cluster):
    yields = {"path": "self.data.k", "condition": "has(self.data.k) && !pathManagedByEno"}
    output = Output(cluster)
    output.becomes(config_map("a", data={"k": "1", "n": "1"}))
    by_hand(cluster, ConfigMap, {"data": {"k": "theirs"}})
    output.becomes(config_map("a", data={"k": "1", "n": "2"}, overrides=json.dumps([yields])))
    assert data(cluster) == {"k": "theirs", "n": "2"}


def test_only_the_named_fields_of_the_named_managers_migrate(cluster):
    legacy = config_map("a", cluster.namespace, {"k": "old", "stale": "1"})
    legacy["metadata"]["labels"] = {"helm": "1"}
    cluster.api.create(ConfigMap.kind, legacy, "helm")
    by_hand(cluster, ConfigMap, {"data": {"theirs": "1"}})
    ours = item("v1", "ConfigMap", "a", None, {"ours": "1"}, data={"k": "new"})
    Output(cluster).becomes(ours)
    assert "stale" in data(cluster)

    output = Output(cluster, migrating_field_managers="helm,other", migrating_fields="data")
    output.becomes(config_map("a", data={"k": "new"}))
    after = cluster.api.get(ConfigMap.kind, Key(cluster.namespace, "a"))
    assert after["data"] == {"k": "new", "theirs": "1"}
    assert after["metadata"]["labels"] == {"helm": "1"}
    assert "annotations" not in after["metadata"], "what we owned elsewhere is still ours to drop"
    assert not output.is_visited()


def test_without_ssa_nothing_is_applied_and_a_visit_writes_nothing(cluster):
    output = Output(cluster, disable_ssa=True)
    output.becomes(web({"env": [{"name": "A", "value": "1"}]}, minReadySeconds=5))
    output.becomes(web({"image": "j"}))
    after = cluster.get(Deployment, "a")
    (container,) = after["spec"]["template"]["spec"]["containers"]
    assert container["image"] == "j" and "env" not in container
    assert "minReadySeconds" not in after["spec"]
    assert {each["operation"] for each in after["metadata"]["managedFields"]} == {"Update"}
    assert not output.is_visited()
