"""Eno's acceptance scenarios. Those that need settings of their own come last."""

import json
from datetime import datetime
from itertools import pairwise

import pytest

from tests.eno.driver import HOME, until
from tests.eno.manifests import E, echoes_stdin, notes, prints, python, ref
from tests.eno.witness import Pods, Syntheses, uuid_of
from trimtab import ConfigMap
from trimtab.controllers.eno import Composition, ResourceSlice, Symphony

CROWDED = {
    "workers": 4,
    "concurrency_limit": 2,
    "rollout_cooldown": "5s",
    "taint_toleration": "a=b",
}


def seconds_between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


def manual_pods():
    """No node acts on them."""
    return {"annotations": {"trimtab/manual": "true"}}


class Scenarios:
    def test_a_minimal_composition_becomes_ready(self, eno, sample):
        main = eno.sample(sample("01-minimal"))
        main.ready()
        assert (main.current["attempts"], len(main.slices)) == (1, 1)
        applied = eno.cluster.get(ConfigMap, "some-config")
        assert applied["data"] == {"someKey": "someVal"}
        managers = applied["metadata"]["managedFields"]
        assert [(each["manager"], each["operation"]) for each in managers] == [("eno", "Apply")]
        assert "ownerReferences" not in applied["metadata"]
        until(lambda: not eno.pods())

    def test_deletion_takes_its_output_and_slices(self, eno, sample):
        main = eno.sample(sample("01-minimal"))
        main.ready()
        main.delete()
        main.goes()
        assert not eno.has("some-config")
        until(lambda: not eno.cluster.list(ResourceSlice))

    @pytest.mark.slow
    def test_it_waits_for_its_synthesizer(self, eno):
        main = eno.start(prints(eno.config_map("a")))
        main.reaches("MissingSynthesizer")
        eno.settle()
        assert not (eno.pods() or main.in_flight)
        eno.synthesizer()
        main.ready()

    def test_it_waits_for_an_input_and_is_given_it(self, eno):
        eno.synthesizer(refs=[ref("in"), ref("spare", optional=True)])
        main = eno.start(echoes_stdin(eno.namespace), bound=["in", "spare"])
        main.reaches("MissingInputs")
        eno.create(eno.config_map("in", {"colour": "red"}))
        main.ready()
        given = json.loads(eno.data("stdin")["given"])
        (found,) = given.pop("items")
        assert (found["kind"], found["data"]) == ("ConfigMap", {"colour": "red"})
        assert found["metadata"]["annotations"] == notes(input_key="in")
        assert given == {
            "apiVersion": "config.kubernetes.io/v1",
            "kind": "ResourceList",
            "functionConfig": {"apiVersion": "v1", "kind": "ConfigMap", "optionalRefs": ["spare"]},
        }

    def test_an_edited_input_causes_one_synthesis(self, eno):
        eno.synthesizer(refs=[ref("in")])
        eno.create(eno.config_map("in"))
        main = eno.start(echoes_stdin(eno.namespace), bound=["in"])
        first = main.ready()
        eno.edit("in", {"k": "edited"})
        main.stays_at(main.ready(after=first))
        assert main.status["previousSynthesis"]["uuid"] == first
        assert "edited" in eno.data("stdin")["given"]

    @pytest.mark.slow
    def test_inputs_move_in_lockstep(self, eno):
        eno.synthesizer(refs=[ref("a"), ref("b")])
        eno.create(eno.config_map("a", revision=1), eno.config_map("b", revision=1))
        main = eno.start(prints(), bound=["a", "b"])
        first = main.ready()
        with Syntheses(eno.cluster.api, eno.namespace) as seen:
            eno.edit("a", revision=2)
            until(lambda: main.status["inputRevisions"][0]["revision"] == 2)
            main.stays_at(first)
            eno.edit("b", revision=2)
            main.stays_at(main.ready(after=first))
        assert len(seen.dispatched()) == 1

    @pytest.mark.slow
    def test_side_effects_can_be_ignored(self, eno):
        eno.synthesizer(refs=[ref("in")])
        eno.create(eno.config_map("in"))
        main = eno.start(prints(), annotations=notes(ignore_side_effects="true"), bound=["in"])
        first = main.ready()
        version = eno.edit("in", {"k": "edited"})["metadata"]["resourceVersion"]
        eno.edit_synthesizer(execTimeout="11s")
        until(lambda: main.status["inputRevisions"][0]["resourceVersion"] == version)
        main.stays_at(first)
        assert main.output(eno.config_map("a")) != first

    @pytest.mark.slow
    def test_a_synthesis_can_be_forced(self, eno):
        main = eno.compose()
        first = main.ready()
        with Syntheses(eno.cluster.api, eno.namespace) as seen:
            main.annotate(force_resynthesis=first)
            main.stays_at(main.ready(after=first))
        assert len(seen.dispatched()) == 1

    def test_an_exit_status_is_reported(self, eno):
        main = eno.compose(eno.config_map("a"))
        main.ready()
        before = main.current
        main.run("exit 3")
        status = main.reaches("Synthesizing", "exit status")
        assert status["simplified"]["error"] == (
            "Synthesizer error: exit status 3 (see synthesis pod logs for more details)"
        )
        assert status["currentSynthesis"] == before

    @pytest.mark.slow
    def test_an_error_result_stores_nothing(self, eno):
        main = eno.compose(eno.config_map("a"))
        main.ready()
        slices = eno.cluster.names(ResourceSlice)
        main.run(prints(eno.config_map("b"), results=[{"severity": "error", "message": "bad"}]))
        assert main.reaches("Synthesizing", "bad")["simplified"]["error"] == "bad"
        assert eno.cluster.names(ResourceSlice) == slices

    @pytest.mark.slow
    def test_a_pod_that_its_node_ignores_is_replaced(self, eno):
        eno.synthesizer(podOverrides=manual_pods())
        with Pods(eno.cluster.api, HOME) as seen:
            main = eno.start(prints())
            uuid = until(lambda: main.in_flight)["uuid"]
            until(lambda: sum(uuid_of(each) == uuid for each in seen.created()) >= 2)
        first, second, *_ = (each["metadata"] for each in seen.created() if uuid_of(each) == uuid)
        assert seconds_between(first["creationTimestamp"], second["creationTimestamp"]) >= 3
        assert seen.most_for_one_synthesis() == 1

    @pytest.mark.slow
    def test_output_is_sliced(self, eno):
        eno.synthesizer()
        large = [eno.config_map(name) for name in "abc"]
        main = eno.start(
            python(f"items = [e | {{'data': {{'k': 'x' * 307200}}}} for e in {large}]")
        )
        uuid = main.ready()
        assert [len(each["spec"]["resources"]) for each in main.slices] == [2, 1]
        assert {each["spec"]["synthesisUUID"] for each in main.slices} == {uuid}
        assert len(eno.data("c")["k"]) == 300 * 1024

    def test_dropped_output_is_deleted(self, eno):
        def tombstones():
            return [each.get("deleted", False) for each in main.slices[0]["spec"]["resources"]]

        main = eno.compose(eno.config_map("a"), eno.config_map("b"))
        main.ready()
        (oldest,) = eno.cluster.names(ResourceSlice)
        main.output(eno.config_map("a"))
        assert (eno.has("a"), eno.has("b"), tombstones()) == (True, False, [False, True])
        main.output(eno.config_map("a", {"k": "again"}))
        assert tombstones() == [False]
        until(lambda: not eno.cluster.exists(ResourceSlice, oldest))
        assert len(eno.cluster.names(ResourceSlice)) == 2

    @pytest.mark.slow
    def test_a_lost_slice_is_healed(self, eno):
        main = eno.compose(eno.config_map("a"))
        first = main.ready()
        eno.cluster.delete(ResourceSlice, main.slices[0]["metadata"]["name"])
        main.ready(after=first)
        assert main.body["metadata"]["annotations"][E + "force-resynthesis"] == first

    def test_drift_is_repaired_only_at_an_interval(self, eno):
        main = eno.compose(eno.config_map("kept", reconcile_interval="1s"), eno.config_map("left"))
        main.ready()
        for _ in range(2):
            eno.edit("left", {"k": "drift"})
            eno.edit("kept", {"k": "drift"})
            until(lambda: eno.data("kept") == {"k": "v"})
        assert eno.data("left") == {"k": "drift"}

    @pytest.mark.slow
    def test_updates_can_be_disabled(self, eno):
        main = eno.compose(eno.config_map("a", disable_updates="true"))
        main.ready()
        before = eno.cluster.get(ConfigMap, "a")
        main.output(eno.config_map("a", {"k": "new"}, disable_updates="true"))
        assert eno.cluster.get(ConfigMap, "a") == before

    def test_a_group_waits_for_the_one_before(self, eno):
        main = eno.compose(
            eno.config_map("second", readiness_group=2),
            eno.config_map("first", readiness_group=1, readiness="self.data.ok == 'y'"),
        )
        until(lambda: main.slices[0]["status"]["resources"][1]["reconciled"])
        main.reaches("Reconciling")
        assert not eno.has("second")
        eno.edit("first", {"ok": "y"})
        main.ready()
        assert eno.has("second")

    @pytest.mark.slow
    def test_deletion_groups_wait_for_foreground_deletion(self, eno):
        main = eno.compose(
            eno.config_map("first", deletion_group=1, deletion_strategy="Foreground"),
            eno.config_map("second", deletion_group=2),
        )
        main.ready()
        eno.hold("first")
        main.delete()
        until(lambda: eno.cluster.get(ConfigMap, "first")["metadata"]["deletionTimestamp"])
        eno.settle()
        main.reaches("Deleting")
        assert eno.has("second")
        eno.hold("first", False)
        main.goes()
        assert not eno.has("second")

    def test_patches_change_and_delete(self, eno, sample):
        eno.sample(sample("101-patch")).ready()
        assert eno.data("patch-example") == {"value": "Patched Value"}
        eno.sample(sample("102-delete-patch")).ready()
        assert not eno.has("delete-patch-example")

    @pytest.mark.slow
    def test_overrides_apply(self, eno, sample):
        eno.sample(sample("104-overrides")).ready()
        applied = eno.cluster.get(ConfigMap, "overridden-config")
        assert applied["data"]["someKey"] == "overrideValue"
        assert "annotations" not in applied["metadata"]

    def test_dependencies_come_first_and_go_last(self, eno):
        def blocked(by, why, reason):
            blocker = {"name": by, "namespace": eno.namespace, "reason": why}
            return {"blocked": True, "reason": reason, "blockedBy": [blocker]}

        b = eno.compose(name="b", dependsOn=[{"name": "a", "namespace": eno.namespace}])
        waiting = b.reaches("WaitingOnDependencies")["dependencyStatus"]
        assert waiting == blocked("a", "DependencyNotFound", "WaitingOnDependencies")
        a = eno.compose(eno.config_map("of-a"), name="a")
        b.ready()
        assert "dependencyStatus" not in b.status

        a.delete()
        waiting = a.reaches("WaitingOnDependents")["dependencyStatus"]
        assert waiting == blocked("b", "DependentNotDeleted", "WaitingOnDependents")
        eno.settle()
        assert eno.has("of-a")
        b.delete()
        a.goes()
        assert not (b.exists or eno.has("of-a"))

    def test_a_symphony_leaves_its_output_behind(self, eno, sample):
        name = eno.sample(sample("100-minimal-symphony")).name
        until(lambda: eno.cluster.get(Symphony, name)["status"]["ready"])
        assert len(eno.cluster.list(Composition)) == 2
        eno.cluster.delete(Symphony, name)
        until(lambda: not eno.cluster.exists(Symphony, name))
        assert not eno.cluster.list(Composition)
        assert eno.has("configmap-from-synth-1") and eno.has("configmap-from-synth-2")

    @pytest.mark.slow
    def test_killed_workers_leave_one_pod_for_each_synthesis(self, eno):
        eno.synthesizer()
        with Pods(eno.cluster.api, HOME) as seen:
            started = [eno.start(f"sleep 3; {prints(eno.config_map(n))}", n) for n in "abcd"]
            until(eno.pods)
            for worker in eno.fleet.processes("worker"):
                worker.kill()
            eno.fleet.start("worker", "worker")
            for each in started:
                each.ready()
        assert seen.most_for_one_synthesis() == 1


class ScenariosWithSettings:
    def test_the_concurrency_limit_holds(self, eno_with):
        eno = eno_with(**CROWDED)
        with Syntheses(eno.cluster.api) as seen:
            for each in [eno.compose(eno.config_map(name), name=name) for name in "abcde"]:
                each.ready()
        assert seen.most_active() == 2

    def test_a_rollout_keeps_the_cooldown(self, eno_with):
        eno = eno_with(**CROWDED)
        firsts = {each: each.ready() for each in [eno.compose(name=name) for name in "abc"]}
        eno.edit_synthesizer(execTimeout="11s")
        for each, first in firsts.items():
            each.ready(after=first)
        assert all(each.current["deferred"] for each in firsts)
        starts = sorted(each.current["initialized"] for each in firsts)
        assert min(seconds_between(*pair) for pair in pairwise(starts)) >= 5

    def test_the_pod_has_the_toleration_and_the_true_image(self, eno_with):
        eno = eno_with(**CROWDED)
        eno.synthesizer()
        eno.start("sleep 600", env=[{"name": "IMAGE", "value": "x"}])
        spec = until(eno.pods)[0]["spec"]
        toleration = {"key": "a", "operator": "Equal", "value": "b", "effect": "NoSchedule"}
        assert toleration in spec["tolerations"]
        images = [each["value"] for each in spec["containers"][0]["env"] if each["name"] == "IMAGE"]
        assert images == ["run/shell"]

    def test_a_hang_times_out_and_is_retried(self, eno_with):
        eno = eno_with(pod_timeout="4s")
        eno.synthesizer()
        with Syntheses(eno.cluster.api, eno.namespace) as seen:
            main = eno.start("sleep 600")
            main.reaches("SynthesisBackoff", "Timeout")
            until(lambda: main.in_flight["attempts"] == 2)
        first, second = seen.dispatched()
        lasted = seconds_between(first["initialized"], first["canceled"])
        assert lasted >= 4
        assert seconds_between(first["canceled"], second["initialized"]) >= int(1.5 * lasted)
        until(lambda: first["uuid"] not in map(uuid_of, eno.pods()))
