"""Cases that Eno once got wrong."""

from tests.eno import manifests
from tests.eno.driver import HOLD, HOME, until
from tests.eno.manifests import definition, item, notes, patch_of, prints, ref
from tests.eno.scenarios import manual_pods
from tests.eno.witness import Pods, Witness, uuid_of
from trimtab import ConfigMap, Deployment, Pod
from trimtab.controllers.eno import Composition, ResourceSlice, Synthesizer
from trimtab.kube.builtin import CustomResourceDefinition, Namespace


def visits(eno):
    """How many times any resource has been looked at."""
    return eno.metric("eno_reconciliation_duration_seconds_count")


def writes(eno):
    return eno.metric("eno_reconciliation_actions_total")


def await_visits(eno, count):
    before = visits(eno)
    until(lambda: visits(eno) >= before + count)


class Traps:
    def test_empty_output_is_ready(self, eno):
        eno.compose().ready()
        assert not eno.cluster.list(ResourceSlice)

    def test_an_input_newer_than_the_recorded_one_causes_no_loop(self, eno):
        eno.synthesizer(refs=[ref("in")], podOverrides=manual_pods())
        eno.create(eno.config_map("in"))
        main = eno.start(prints(), bound=["in"])
        uuid = until(lambda: main.in_flight)["uuid"]
        with eno.paused("eno-inputs"):
            version = eno.edit("in", {"k": "newer"})["metadata"]["resourceVersion"]
            eno.edit_synthesizer(podOverrides=None)
            assert main.ready() == uuid
            assert main.current["inputRevisions"][0]["resourceVersion"] == version
            assert main.status["inputRevisions"][0]["resourceVersion"] != version
            eno.fleet.await_idle("eno-syntheses")
        main.stays_at(uuid)
        assert main.status["inputRevisions"][0]["resourceVersion"] == version

    def test_only_some_inputs_have_a_revision(self, eno):
        eno.synthesizer(refs=[ref("a"), ref("b")])
        eno.create(eno.config_map("a", revision=7), eno.config_map("b"))
        main = eno.start(prints(), bound=["a", "b"])
        main.ready()
        assert [each.get("revision") for each in main.current["inputRevisions"]] == [7, None]

    def test_a_pod_with_the_old_image_commits_nothing(self, eno):
        eno.synthesizer()
        edited = f"until kubectl get synthesizer {eno.namespace} -o yaml | grep -q run/new"
        says_image = prints(eno.config_map("a", {"image": "@"})) + ' | sed "s|@|$IMAGE|"'
        with Pods(eno.cluster.api, HOME) as seen:
            main = eno.start(f"{edited}; do sleep 1; done; {says_image}")
            uuid = uuid_of(until(eno.pods)[0])
            # With nobody to remove it, the old pod runs to its end.
            with eno.paused("eno-syntheses"):
                until(lambda: eno.pods()[0]["status"]["phase"] == "Running")
                eno.edit_synthesizer(image="run/new")
                until(lambda: eno.pods()[0]["status"]["phase"] == "Succeeded")
                assert "currentSynthesis" not in main.status
            assert main.ready() == uuid
        assert eno.data("a") == {"image": "run/new"}
        assert seen.most_for_one_synthesis() == 1

    def test_a_slow_pod_does_not_hold_up_its_replacement(self, eno):
        eno.synthesizer()
        main = eno.start(f'[ "$IMAGE" = run/new ] || sleep 600; {prints()}')
        old = until(eno.pods)[0]["metadata"]["name"]
        eno.home.patch(Pod, old, {"metadata": {"finalizers": [HOLD]}})
        eno.edit_synthesizer(image="run/new")
        main.ready()
        assert eno.home.get(Pod, old)["metadata"]["deletionTimestamp"]
        eno.home.patch(Pod, old, {"metadata": {"finalizers": []}})

    def test_a_group_that_is_no_number_changes_nothing(self, eno):
        main = eno.compose(eno.config_map("a"))
        first = main.ready()
        main.run(prints(eno.config_map("b", readiness_group="abc")))
        error = "(ConfigMap b) is invalid: eno.azure.io/readiness-group: must be an integer"
        assert main.reaches("Synthesizing", error)["currentSynthesis"]["uuid"] == first
        assert eno.has("a") and len(eno.cluster.list(ResourceSlice)) == 1

    def test_an_empty_status_converges(self, eno):
        spec, annotations = {"ports": [{"port": 80}]}, notes(reconcile_interval="1s")
        service = item("v1", "Service", "a", eno.namespace, annotations, spec=spec, status={})
        service["metadata"]["creationTimestamp"] = None
        eno.compose(service).ready()
        before = writes(eno)
        await_visits(eno, 2)
        assert writes(eno) == before

    def test_other_notations_cause_no_write_loop(self, eno):
        container = {"name": "a", "image": "none", "resources": {"limits": {"cpu": "1000m"}}}
        pod = {"hostNetwork": False, "containers": [container | {"stdin": False}]}
        template = {"metadata": {"labels": {"a": "b"}}, "spec": pod}
        spec = {"replicas": 0, "paused": False, "selector": {"matchLabels": {"a": "b"}}}
        where = "a", eno.namespace, notes(reconcile_interval="1s")
        eno.compose(
            item("apps/v1", "Deployment", *where, spec=spec | {"template": template})
        ).ready()
        before = writes(eno)
        await_visits(eno, 3)
        assert writes(eno) == before
        assert eno.cluster.get(Deployment, "a")["metadata"]["generation"] == 1

    def test_groups_are_in_numeric_order(self, eno):
        groups = [10, -3, 2, 400, -200, 0]
        with Witness(eno.cluster.api, ConfigMap, eno.namespace) as seen:
            eno.compose(*(eno.config_map(f"g{n}", readiness_group=n) for n in groups)).ready()
        names = [each.body["metadata"]["name"] for each in seen.events]
        assert [each for each in names if each[0] == "g"] == [f"g{n}" for n in sorted(groups)]

    def test_an_object_and_its_patch_do_not_fight(self, eno):
        replace = {"op": "replace", "path": "/data/k", "value": "patched"}
        output = (
            eno.config_map("a", readiness_group=1),
            patch_of("a", eno.namespace, replace, readiness_group=2),
        )
        with Witness(eno.cluster.api, ConfigMap, eno.namespace) as seen:
            eno.compose(*output, annotations=notes(reconcile_interval="1s")).ready()
            await_visits(eno, 3)
        bodies = [each.body for each in seen.events if each.body["metadata"]["name"] == "a"]
        assert [each["data"]["k"] for each in bodies] == ["v", "patched"]

    def test_an_orphan_that_is_dropped_is_deleted(self, eno):
        kept, dropped = (eno.config_map(name, deletion_strategy="orphan") for name in "ab")
        main = eno.compose(kept, dropped)
        main.ready()
        main.output(kept)
        assert not eno.has("b")
        main.delete()
        main.goes()
        assert eno.has("a")

    def test_what_is_left_alone_blocks_no_deletion_group(self, eno):
        eno.create(eno.config_map("disabled"))
        main = eno.compose(
            eno.config_map(
                "disabled", {"k": "new"}, deletion_group=1, disable_reconciliation="true"
            ),
            eno.config_map("orphan", deletion_group=1, deletion_strategy="orphan"),
            eno.config_map("last", deletion_group=2, deletion_strategy="foreground"),
        )
        main.ready()
        eno.hold("last")
        main.delete()
        until(lambda: eno.cluster.get(ConfigMap, "last")["metadata"]["deletionTimestamp"])
        states = lambda: main.slices[0]["status"]["resources"]  # noqa: E731
        until(lambda: [each.get("deleted") for each in states()] == [True, True, None])
        eno.hold("last", False)
        main.goes()
        assert eno.data("disabled") == eno.data("orphan") == {"k": "v"}

    def test_a_resource_may_go_before_its_definition(self, eno):
        group = f"{eno.namespace}.example.com"
        gadget = item(f"{group}/v1", "Gadget", "a", eno.namespace, notes(deletion_group=1))
        main = eno.compose(gadget, definition(group, deletion_group=2))
        main.ready()
        main.delete()
        main.goes()
        until(lambda: not eno.cluster.exists(CustomResourceDefinition, f"gadgets.{group}"))

    def test_a_kind_that_is_not_served_does_not_block_deletion(self, eno):
        main = eno.compose(item("nowhere.example.com/v1", "Gadget", "a", eno.namespace))
        main.reaches("Reconciling", "the cluster serves no Gadget")
        main.delete()
        main.goes()

    def test_deletion_needs_neither_input_nor_synthesizer(self, eno):
        eno.synthesizer(refs=[ref("in")])
        eno.create(eno.config_map("in"))
        main = eno.start(prints(eno.config_map("a")), bound=["in"])
        never = eno.start(prints(), "never", bound=["absent"])
        main.ready()
        never.reaches("MissingInputs")
        eno.cluster.delete(ConfigMap, "in")
        eno.cluster.delete(Synthesizer, eno.namespace)
        main.reaches("MissingSynthesizer")
        for each in (main, never):
            each.delete()
            each.goes()
        assert not eno.has("a")

    def test_a_terminating_namespace_gets_no_pods(self, eno):
        elsewhere = manifests.config_map(eno.namespace, HOME)
        eno.compose(elsewhere, name="done").ready()
        until(lambda: not eno.pods())
        main = eno.start("sleep 600")
        until(lambda: eno.pods()[0]["status"]["phase"] == "Running")
        eno.settle()
        before = eno.metric("eno_syntheses_total")
        eno.cluster.delete(Namespace, eno.namespace)
        until(lambda: not eno.pods())
        main.goes()
        until(lambda: not eno.cluster.list(Composition))
        assert eno.metric("eno_syntheses_total") == before
        assert not eno.home.exists(ConfigMap, eno.namespace)

    def test_an_object_may_go_between_the_read_and_the_delete(self, eno):
        def get_there_first(request):
            if request.method == "DELETE" and request.path == path:
                beaten.append(eno.cluster.delete(ConfigMap, "b"))

        path, beaten = ConfigMap.kind.path(eno.namespace, "b"), []
        main = eno.compose(eno.config_map("a"), eno.config_map("b"))
        main.ready()
        eno.proxy.fault = get_there_first
        main.output(eno.config_map("a"))
        assert len(beaten) == 1
        assert main.slices[0]["status"]["resources"][1]["deleted"]
