"""The reconciler's options, in a fleet."""

import json
import time

import pytest

from tests.eno import manifests
from tests.eno.driver import HOLD, Driver, until
from tests.eno.manifests import prints, running
from trimtab import ConfigMap, Key, Namespace
from trimtab.controllers.eno import Composition, ResourceSlice, Symphony
from trimtab.controllers.eno.namespaces import REASON, TOKEN
from trimtab.controllers.eno.portable import keys
from trimtab.spec.declarations import SWEEP_NAMESPACE
from trimtab.store.workqueue import WorkQueue

pytestmark = pytest.mark.slow
THEN = "2020-01-01T00:00:00Z"
DONE = {"reconciled": True, "ready": THEN}


def invalid(eno, name, **annotations):
    return eno.config_map(name, {"not a key": "v"}, **annotations)


def states(driver):
    (only,) = driver.slices
    return only.get("status", {}).get("resources", [])


def report(eno, driver, position, state):
    """As another reconciler would."""
    (only,) = driver.slices
    reported = states(driver) or [{}] * len(only["spec"]["resources"])
    reported[position] = state
    eno.cluster.patch(
        ResourceSlice, only["metadata"]["name"], {"status": {"resources": reported}}, "status"
    )


def refuse(eno, method, status, name):
    eno.proxy.fault = lambda r: status if r.method == method and f"/{name}" in r.path else None


def namespace_of(eno):
    return eno.cluster.api.get(Namespace.kind, Key("", eno.namespace))


def force_delete(eno):
    api, path = eno.cluster.api, Namespace.kind.path("", eno.namespace)
    uid = namespace_of(eno)["metadata"]["uid"]
    if not namespace_of(eno)["metadata"].get("deletionTimestamp"):
        api.request("DELETE", path)
    until(lambda: api.request("PUT", f"{path}/finalize", namespace_of(eno) | {"spec": {}}))
    until(lambda: (namespace_of(eno) or {}).get("metadata", {}).get("uid") != uid)


def sweep(eno):
    eno.settle()
    WorkQueue(eno.fleet.store).enqueue("eno", Key(SWEEP_NAMESPACE, "rescue_namespaces"))
    eno.fleet.await_idle("eno")


class TestByDefault:
    def test_a_hand_edited_field_goes_with_the_output(self, eno):
        main = eno.compose(eno.config_map("a", {"kept": "1", "dropped": "1"}))
        main.ready()
        eno.edit("a", {"dropped": "edited"})
        main.output(eno.config_map("a", {"kept": "1"}))
        assert eno.data("a") == {"kept": "1"}

    def test_g10_an_edited_previous_slice_removes_nothing(self, eno):
        main = eno.compose(eno.config_map("a", {"k": "1"}))
        first, (old,) = main.ready(), main.slices
        eno.edit("a", {"guard": "an administrator's"})
        forged = json.dumps(eno.config_map("a", {"k": "1", "guard": "x"}))
        refuse(eno, "GET", 503, "configmaps/a")
        main.run(prints(eno.config_map("a", {"k": "2"})))
        until(lambda: main.current["uuid"] != first)
        spec = {"resources": [{"manifest": forged}]}
        eno.cluster.patch(ResourceSlice, old["metadata"]["name"], {"spec": spec})
        eno.settle()
        eno.proxy.fault = lambda request: None
        main.ready(after=first)
        assert eno.data("a") == {"k": "2", "guard": "an administrator's"}

    def test_a_resource_that_fails_open_holds_nothing_up_and_is_tried_again(self, eno):
        refuse(eno, "PATCH", 422, "flaky")
        later = eno.config_map("later", readiness_group=1)
        main = eno.compose(eno.config_map("flaky", fail_open="true"), later)
        main.ready()
        assert eno.has("later") and not eno.has("flaky")
        assert "injected 422" in states(main)[0]["reconciliationError"]
        assert "deleted" not in states(main)[0]
        eno.proxy.fault = lambda request: None
        until(lambda: eno.has("flaky") and "reconciliationError" not in states(main)[0])

    def test_g10_a_composition_cannot_make_its_output_fail_open(self, eno):
        main = eno.compose(invalid(eno, "a"), annotations=manifests.notes(fail_open="true"))
        main.reaches("Reconciling", "not a key")

    @pytest.mark.parametrize("asks", [True, False])
    def test_force_deletion_once_the_symphony_is_gone(self, eno, asks):
        eno.synthesizer()
        marks = {keys.FORCE_DELETE: "true"} if asks else {}
        held = eno.config_map("a", deletion_strategy="foreground")
        variation = manifests.variation(
            eno.namespace, annotations=marks, synthesisEnv=running(prints(held))
        )
        eno.create(manifests.symphony("s", variation))
        member = Driver(eno, until(lambda: eno.cluster.names(Composition))[0])
        member.ready()
        eno.hold("a")
        member.delete()
        member.reaches("Deleting")
        eno.settle()
        assert member.exists

        with eno.paused("eno-symphonies"):
            eno.cluster.patch(Symphony, "s", {"metadata": {"finalizers": []}})
            eno.cluster.delete(Symphony, "s")
        if not asks:
            eno.settle()
            assert member.exists
            eno.hold("a", False)
        member.goes()

    @pytest.mark.parametrize("reply_is_lost", [False, True])
    def test_a_force_deleted_namespace_is_rescued(self, eno, reply_is_lost):
        eno.synthesizer()
        main = eno.start(prints(manifests.config_map(eno.namespace, "default")))
        main.ready()
        if reply_is_lost:
            lost = eno.proxy.once(
                "lose reply", lambda r: r.method == "POST" and "/v1/namespaces?" in r.path
            )
        with eno.paused("eno"):
            force_delete(eno)
        main.goes()
        assert eno.cluster.api.get(ConfigMap.kind, Key("default", eno.namespace)) is None
        until(lambda: not (eno.cluster.list(ResourceSlice) or namespace_of(eno)))
        assert not reply_is_lost or lost

    def test_g10_a_namespace_is_rescued_only_once(self, eno):
        eno.synthesizer()
        name = f"held-{eno.namespace}"
        held = manifests.config_map(name, "default", deletion_strategy="foreground")
        held["metadata"]["finalizers"] = [HOLD]
        main = eno.start(prints(held))
        main.ready()
        force_delete(eno)
        until(lambda: eno.cluster.get(Namespace, eno.namespace)["metadata"]["deletionTimestamp"])
        assert REASON.items() <= namespace_of(eno)["metadata"]["annotations"].items()
        main.reaches("Deleting")
        force_delete(eno)
        sweep(eno)
        assert main.exists and namespace_of(eno) is None

    def test_g10_marking_a_namespace_does_not_get_it_deleted(self, eno):
        eno.compose(eno.config_map("a")).ready()
        marks = {"metadata": {"annotations": REASON | {TOKEN: "0" * 32}}}
        eno.cluster.patch(Namespace, eno.namespace, marks)
        sweep(eno)
        assert "deletionTimestamp" not in namespace_of(eno)["metadata"]


class TestFailingOpen:
    @pytest.fixture
    def eno(self, eno_with):
        return eno_with(fail_open=True, disable_ssa=True, ns_creation_grace_period="1h")

    def test_a_resource_may_opt_out(self, eno):
        main = eno.compose(invalid(eno, "a"))
        main.ready()
        main.run(prints(invalid(eno, "a", fail_open="false")))
        main.reaches("Reconciling", "not a key")

    def test_readiness_checks_still_count(self, eno):
        eno.create(eno.config_map("a"))
        main = eno.compose(invalid(eno, "a", readiness="self.data.k == 'up'"))
        main.reaches("NotReady")
        eno.edit("a", {"k": "up"})
        main.ready()

    def test_a_deletion_is_given_up_when_refused_but_not_in_an_outage(self, eno):
        main = eno.compose(eno.config_map("stays"))
        main.ready()
        for method in ("GET", "DELETE"):
            refuse(eno, method, 503, "stays")
            since = time.monotonic()
            if method == "GET":
                main.delete()
            tries = (method, since)
            until(lambda tries=tries: len(asked(eno, *tries, "stays")) > 2)
            assert main.exists
        refuse(eno, "DELETE", 422, "stays")
        main.goes()
        assert eno.has("stays")

    def test_a_foreground_deletion_is_never_given_up(self, eno):
        main = eno.compose(eno.config_map("waited-for", deletion_strategy="foreground"))
        main.ready()
        refuse(eno, "DELETE", 422, "waited-for")
        main.delete()
        main.reaches("Deleting", "injected 422")
        eno.settle()
        assert main.exists

    def test_without_ssa_a_dropped_field_goes(self, eno):
        main = eno.compose(eno.config_map("a", {"kept": "1", "dropped": "1"}))
        main.ready()
        main.output(eno.config_map("a", {"kept": "2"}))
        after = eno.cluster.get(ConfigMap, "a")
        assert after["data"] == {"kept": "2"}
        assert {each["operation"] for each in after["metadata"]["managedFields"]} == {"Update"}

    def test_a_rescue_waits_for_the_grace_period(self, eno):
        main = eno.compose(eno.config_map("a"))
        main.ready()
        with eno.paused("eno"):
            force_delete(eno)
        sweep(eno)
        assert main.exists and namespace_of(eno) is None


def asked(eno, method, since, name):
    return [r for r in eno.proxy.requests if r.method == method and r.at > since and name in r.path]


class TestSplittingTheWork:
    @pytest.fixture
    def eno(self, eno_with):
        return eno_with(
            composition_label_selector="shard notin (theirs)",
            resource_filter="self.data.k == 'ours' || 'all' in composition.metadata.annotations",
            namespace_cleanup=False,
        )

    def test_a_filtered_resource_is_neither_applied_nor_reported_nor_deleted(self, eno):
        items = [eno.config_map(name, {"k": name}) for name in ("theirs", "ours")]
        main = eno.compose(*items)
        until(lambda: states(main)[1]["ready"])
        eno.settle()
        assert states(main)[0] == {} and not eno.has("theirs")
        main.reaches("Reconciling")

        eno.create(items[0])
        report(eno, main, 0, DONE)
        main.ready()
        main.delete()
        until(lambda: states(main)[1]["deleted"])
        eno.settle()
        assert main.exists and eno.has("theirs") and not eno.has("ours")
        assert states(main)[0] == DONE
        report(eno, main, 0, DONE | {"deleted": True})
        main.goes()
        assert eno.has("theirs")

    def test_a_filtered_tombstone_deletes_nothing(self, eno):
        theirs, ours = (eno.config_map(name, {"k": name}) for name in ("theirs", "ours"))
        eno.create(theirs)
        main = eno.compose(theirs)
        first = until(lambda: main.current["uuid"])
        main.run(prints(ours))
        until(lambda: main.current["uuid"] != first and states(main)[0]["ready"])
        eno.settle()
        assert eno.has("theirs") and states(main)[1] == {}

    def test_the_filter_follows_the_composition_and_its_errors_are_counted(self, eno):
        main = eno.compose(eno.config_map("a", {"other": "v"}))
        until(lambda: eno.metric("eno_resource_filter_eval_errors_total"))
        assert not eno.has("a") and not states(main)
        main.patch({"metadata": {"annotations": {"all": ""}}})
        main.ready()

    def test_an_unselected_composition_is_only_synthesized(self, eno):
        eno.synthesizer()
        output = running(prints(eno.config_map("a", {"k": "ours"})))
        body = manifests.composition("main", eno.namespace, synthesisEnv=output)
        body["metadata"]["labels"] = {"shard": "theirs"}
        eno.create(body)
        main = Driver(eno, "main")
        main.reaches("Reconciling")
        eno.settle()
        assert not (eno.has("a") or states(main))
        report(eno, main, 0, DONE)
        main.ready()
        assert not eno.has("a")
        main.patch({"metadata": {"labels": {"shard": "ours"}}})
        until(lambda: eno.has("a"))

    def test_namespaces_are_left_alone_on_request(self, eno):
        main = eno.compose(eno.config_map("a", {"k": "ours"}))
        main.ready()
        with eno.paused("eno"):
            force_delete(eno)
        sweep(eno)
        assert main.exists and namespace_of(eno) is None


def test_only_the_named_namespace_is_applied(eno_with):
    eno = eno_with(composition_namespace="default", namespace_cleanup=False)
    outside = eno.compose(eno.config_map("a"))
    output = running(prints(eno.config_map("b")))
    inside = manifests.composition(eno.namespace, eno.namespace, synthesisEnv=output)
    inside["metadata"]["namespace"] = "default"
    eno.cluster.api.create(Composition.kind, inside)
    until(lambda: eno.has("b"))
    outside.reaches("Reconciling")
    eno.settle()
    assert not eno.has("a")
