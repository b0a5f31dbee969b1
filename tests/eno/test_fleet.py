"""A Composition's whole life, bad input, and what no scenario covers. One fleet serves them all."""

import base64
import json
import os
import subprocess
import sys

import pytest

from tests.eno import manifests
from tests.eno.driver import until
from tests.eno.manifests import config_map, item, notes, prints, python, ref, variation
from tests.eno.tenants import Starvation, Tenants
from trimtab import ConfigMap, Pod, Secret
from trimtab.controllers.eno import Composition, ResourceSlice, Symphony, Synthesizer
from trimtab.controllers.eno.synthesis.ledger import LEDGER
from trimtab.kube.builtin import Namespace

slow = pytest.mark.slow


def watches(eno):
    return eno.fleet.maintenance.fleet_state().controllers["eno-inputs"].about.model_dump_json()


def test_a_composition_follows_its_input_and_takes_its_output_with_it(eno):
    eno.synthesizer(refs=[ref("in")])
    copy = eno.config_map("out", readiness="self.data.k != ''")
    main = eno.start(
        python(f"items = [{copy} | {{'data': given['items'][0]['data']}}]"), bound=["in"]
    )
    main.reaches("MissingInputs")
    eno.create(eno.config_map("in"))
    first = main.ready()
    eno.edit("in", {"k": "edited"})
    main.ready(after=first)
    assert eno.data("out") == {"k": "edited"}

    until(lambda: not eno.pods())
    eno.settle()
    before = len(eno.proxy.writes())
    eno.settle()
    assert [each for each in eno.proxy.writes()[before:] if "reviews" not in each.path] == []

    main.delete()
    main.goes()
    assert not eno.has("out")


def test_input_watches_start_and_stop_with_their_synthesizers(eno):
    group = f"{eno.namespace}.example.com"
    eno.synthesizer(refs=[ref("in", "Gadget", resource={"group": group})])
    main = eno.start(prints(), bound=["in"])
    main.reaches("MissingInputs")
    assert group not in watches(eno)
    eno.create(manifests.definition(group))
    until(lambda: eno.create(item(f"{group}/v1", "Gadget", "in")))
    main.ready()
    assert group in watches(eno)
    eno.edit_synthesizer(refs=[])
    until(lambda: group not in watches(eno) and not main.status.get("inputRevisions"))


def test_secrets_reach_neither_logs_nor_redis(eno):
    word = "hunter2-of-" + os.urandom(6).hex()
    eno.synthesizer(refs=[ref("in", "Secret")])
    eno.create(item("v1", "Secret", "in", None, {"note": word}, stringData={"password": word}))
    good, bad = (item("v1", "Secret", name, eno.namespace) for name in ("good", "bad"))
    source = f"""
data = given["items"][0]["data"]
items = [{good} | {{"data": data}}, {bad} | {{"data": {{"k": "!" + data["password"]}}}}]"""
    main = eno.start(python(source), bound=["in"])
    status = main.reaches("Reconciling", f"Secret {eno.namespace}/bad was refused")
    encoded = base64.b64encode(word.encode()).decode()
    assert eno.cluster.get(Secret, "good")["data"] == {"password": encoded}

    redis = eno.fleet.store.redis
    redis.config_set("rdbcompression", "no")
    stored = b"".join(redis.dump(key) or b"" for key in redis.scan_iter()).decode("latin-1")
    explain = [sys.executable, "-m", "trimtab", "explain", "composition/main", "-n", eno.namespace]
    history = subprocess.check_output([*explain, "-o", "json"], env=eno.fleet.roles.env, text=True)
    assert f"{eno.namespace}/good" in history and eno.namespace in stored
    for text in (stored, history, json.dumps(status), *map(eno.fleet.log, ("worker", "watch"))):
        assert word not in text and encoded not in text


@slow
@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("kill -SEGV $$$$", "Synthesizer error: signal 11"),
        ("echo 'items: []'", "Synthesizer error: the synthesizer process wrote invalid json"),
        ("yes", "Synthesizer error: the synthesizer wrote more than 32 MiB to stdout"),
        (prints({"kind": "Pod"}), "items[0] is invalid: missing name, kind, or apiVersion"),
        (
            python(f"items = [{config_map('big')} | {{'data': {{'k': 'x' * 2_000_000}}}}]"),
            "Synthesizer error: a resource is too large to be stored",
        ),
    ],
    ids=["crash", "rubbish", "endless", "nameless", "huge"],
)
def test_a_bad_synthesizer_is_reported_and_changes_nothing(eno, script, error):
    main = eno.compose(eno.config_map("a"))
    main.ready()
    before = main.current, eno.cluster.get(ConfigMap, "a")
    main.run(script)
    main.reaches("Synthesizing", error)
    eno.settle()
    assert (main.current, eno.cluster.get(ConfigMap, "a")) == before
    main.output(eno.config_map("a", {"k": "mended"}))


@slow
def test_a_pod_that_is_refused_is_reported(eno):
    eno.synthesizer(podOverrides={"labels": {"not a label": "x"}})
    main = eno.start(prints())
    main.reaches("Synthesizing", "cannot create the synthesizer pod")
    eno.edit_synthesizer(podOverrides=None)
    main.ready()
    assert "results" not in main.current


@slow
def test_a_pod_that_ends_without_committing_is_given_up(eno):
    eno.synthesizer(podOverrides={"annotations": {"trimtab/manual": "true"}})
    main = eno.start(prints())
    ended = {"phase": "Succeeded", "containerStatuses": [{"name": "executor", "image": "x"}]}
    until(
        lambda: eno.home.patch(Pod, eno.pods()[0]["metadata"]["name"], {"status": ended}, "status")
    )
    main.reaches("SynthesisBackoff", "Timeout")


@slow
def test_a_refused_resource_holds_up_no_other_and_is_retried(eno):
    absent = f"{eno.namespace}-later"
    typo = eno.config_map("typo") | {"data": {"k": 1}}
    main = eno.compose(config_map("a", absent), eno.config_map("b"), config_map("nowhere"), typo)
    until(lambda: len(main.slices[0]["status"]["resources"]) == 4)
    errors = [each.get("reconciliationError") for each in main.slices[0]["status"]["resources"]]
    assert errors[:3] == [
        f'namespaces "{absent}" not found',
        None,
        "ConfigMap nowhere needs metadata.namespace",
    ]
    assert ".data.k: expected string" in errors[3]
    main.reaches("Reconciling", max(filter(None, errors)))
    eno.create(Namespace(metadata={"name": absent}).to_json())
    until(lambda: main.slices[0]["status"]["resources"][0]["reconciled"])
    main.delete()
    main.goes()


@slow
def test_an_expression_without_bounds_harms_no_worker(eno):
    workers = [each.pid for each in eno.fleet.processes("worker")]
    greedy = "['aaaa']" + ".map(s, s + s)" * 28 + "[0].contains('a')"
    bad = eno.compose(eno.config_map("a", readiness=greedy), name="bad")
    bad.reaches("NotReady")
    eno.compose(eno.config_map("b", readiness="self.data.k == 'v'")).ready()
    assert [each.pid for each in eno.fleet.processes("worker")] == workers


@slow
def test_replace_removes_what_others_added_and_apply_keeps_it(eno):
    output = eno.config_map("applied"), eno.config_map("replaced", replace="true")
    main = eno.compose(*output)
    main.ready()
    for name in ("applied", "replaced"):
        eno.edit(name, {"theirs": "x"})
    main.output(*(each | {"data": {"new": "v"}} for each in output))
    assert eno.data("applied") == {"new": "v", "theirs": "x"}
    assert eno.data("replaced") == {"new": "v"}


@slow
def test_an_override_can_leave_a_field_to_whoever_took_it(eno):
    yields = {"path": "self.data.k", "condition": "has(self.data.k) && !pathManagedByEno"}
    output = eno.config_map(
        "a", {"k": "v", "l": "v"}, overrides=json.dumps([yields]), reconcile_interval="1s"
    )
    eno.compose(output).ready()
    eno.edit("a", {"k": "theirs", "l": "theirs"})
    until(lambda: eno.data("a") == {"k": "theirs", "l": "v"})


@slow
def test_a_deletion_in_the_foreground_still_deletes_the_output(eno):
    main = eno.compose(eno.config_map("a"))
    main.ready()
    main.delete("Foreground")
    main.goes()
    assert not (eno.has("a") or eno.cluster.list(ResourceSlice))


@slow
def test_timers_and_watches_come_back_after_redis_is_flushed(eno):
    eno.synthesizer(refs=[ref("in")])
    eno.create(eno.config_map("in"))
    main = eno.start(prints(eno.config_map("a", reconcile_interval="1s")), bound=["in"])
    first = main.ready()
    eno.fleet.store.redis.flushall()
    for _ in range(2):
        eno.edit("a", {"k": "drift"})
        until(lambda: eno.data("a") == {"k": "v"})
    eno.edit("in", {"k": "edited"})
    main.ready(after=first)


@slow
def test_a_spoiled_ledger_stops_nothing(eno):
    main = eno.compose()
    main.ready()
    eno.home.patch(ConfigMap, LEDGER, {"data": {"grants": "[not json"}})
    main.output(eno.config_map("a"))


@slow
def test_an_input_may_be_bound_by_its_synthesizer_and_have_no_namespace(eno):
    eno.synthesizer(refs=[ref("in", "Namespace", resource={"name": eno.namespace})])
    main = eno.start(prints())
    first = main.ready()
    eno.cluster.patch(Namespace, eno.namespace, {"metadata": {"labels": {"a": "b"}}})
    main.ready(after=first)


def test_g11_a_go_clients_spelling_is_not_synthesized_again(eno):
    def rewritten(kind, name, spec):
        return eno.cluster.patch(kind, name, {"spec": spec})["metadata"]["generation"]

    eno.synthesizer(podOverrides={"resources": {"limits": {"cpu": 1}}})
    main = eno.start(prints(eno.config_map("out")), env=[{"name": "EMPTY", "value": ""}])
    first = main.ready()
    script, _ = main.body["spec"]["synthesisEnv"]
    assert rewritten(Composition, "main", {"synthesisEnv": [script, {"name": "EMPTY"}]}) == 1
    as_go = {"podTimeout": "2m0s", "podOverrides": {"resources": {"limits": {"cpu": "1"}}}}
    assert rewritten(Synthesizer, eno.namespace, as_go) == 1
    main.stays_at(first)
    assert rewritten(Composition, "main", {"synthesisEnv": [script]}) == 2
    assert rewritten(Synthesizer, eno.namespace, {"podTimeout": "3m"}) == 2


@slow
def test_a_symphony_keeps_its_variations_in_line(eno):
    def members():
        return {e["spec"]["synthesizer"]["name"]: e for e in eno.cluster.list(Composition)}

    def vary(*variations):
        eno.cluster.patch(Symphony, "all", {"spec": {"variations": list(variations)}})

    a, b = (f"{eno.namespace}-{each}" for each in "ab")
    eno.create(*(manifests.synthesizer(n, prints(eno.config_map(n))) for n in (a, b)))
    first = variation(a, labels={"l": "1"}, synthesisEnv=[{"name": "V", "value": "own"}])
    second = variation(b, dependsOn=[{"synthesizer": a}], annotations={"n": "1"})
    spare = variation("absent", optional=True)
    shared = [{"name": "V", "value": "shared"}]
    eno.create(manifests.symphony("all", second, first, spare, synthesisEnv=shared))
    until(lambda: eno.cluster.get(Symphony, "all")["status"]["ready"])
    made = members()
    assert [made[n]["spec"]["synthesisEnv"][0]["value"] for n in (a, b)] == ["own", "shared"]
    needed = {"name": made[a]["metadata"]["name"], "namespace": eno.namespace}
    assert made[b]["spec"]["dependsOn"] == [needed]
    assert made[a]["metadata"]["labels"] == {"l": "1"}

    twin = manifests.composition("twin", "absent")
    twin["metadata"]["ownerReferences"] = made[a]["metadata"]["ownerReferences"]
    eno.create(twin)
    until(lambda: len(eno.cluster.list(Composition)) == 3)

    vary(
        first | {"labels": {"l": ""}, "annotations": {"n": "1"}},
        variation(b, annotations={"n": ""}),
    )
    until(lambda: members()[a]["metadata"]["annotations"]["n"] == "1")
    until(lambda: "dependsOn" not in members()[b]["spec"])
    assert "n" not in members()[b]["metadata"]["annotations"]
    assert not members()[a]["metadata"].get("labels")

    vary(first)
    until(lambda: list(members()) == [a])
    assert (eno.has(a), eno.has(b)) == (True, False)
    assert members()[a]["metadata"]["uid"] == made[a]["metadata"]["uid"]


@slow
def test_rbac_can_be_narrowed(eno_with):
    eno = eno_with(output_resources=["configmaps"], input_resources=["configmaps"])
    eno.synthesizer(refs=[ref("in")])
    eno.create(eno.config_map("in"))
    main = eno.start(prints(eno.config_map("a")), bound=["in"])
    main.ready()
    main.run(prints(item("v1", "Secret", "a", eno.namespace)))
    main.reaches("Reconciling", 'cannot get resource "secrets"')
    main.run("kubectl auth can-i -q get secrets || { kubectl auth can-i -q get cm && exit 5; }")
    main.reaches("Synthesizing", "exit status 5")


@slow
def test_the_metrics_and_the_sweeps_from_beat(eno_with):
    eno = eno_with(watchdog_threshold="1s")
    eno.synthesizer()
    eno.cluster.patch(Synthesizer, eno.namespace, {"metadata": {"annotations": notes(owner="us")}})
    eno.compose(eno.config_map("a")).ready()
    eno.start(prints(), "stuck", dependsOn=[{"name": "absent"}])
    here = {"composition_namespace": eno.namespace, "synthesizer_name": eno.namespace}
    until(lambda: eno.metric("eno_composition_health", composition_name="stuck", **here) == 1)
    assert eno.metric("eno_composition_health", **here) == 1
    mine = {"synthesizer": eno.namespace}
    assert eno.metric("eno_compositions_stuck_reconciling_total", owner="us", **mine) == 1
    until(lambda: eno.metric("eno_synthesis_result_total", result="success", **mine) == 1)
    assert eno.metric("eno_synthesis_duration_seconds_count", result="success", **mine) == 1
    assert eno.metric("eno_free_synthesis_slots") == 10
    assert eno.metric("eno_reconciliation_actions_total", action="apply") >= 1
    for name in (
        *("syntheses_total", "scheduling_latency_seconds_count"),
        *("composition_synthesis_wait_seconds_count", "reconciliation_duration_seconds_count"),
        "resource_slice_status_update_total",
    ):
        assert eno.metric(f"eno_{name}") >= 1

    eno.fleet.start("beat")
    until(lambda: f"{eno.namespace}/stuck" in eno.fleet.log("worker"))
    until(lambda: eno.fleet.store.redis.exists("trimtab:history:eno-syntheses:@sweep/collect_pods"))


@slow
def test_input_revisions_are_written_no_faster_than_asked(eno_with):
    eno = eno_with(input_qps=2, concurrency=1)
    eno.synthesizer(refs=[ref("in"), ref("absent")])
    started = [eno.start(prints(), name, bound=["in"]) for name in "abcd"]
    eno.settle()
    before = len(eno.proxy.writes())
    eno.create(eno.config_map("in"))
    until(lambda: all(each.status["inputRevisions"] for each in started))
    eno.settle()
    times = [each.at for each in eno.proxy.writes()[before:] if eno.namespace in each.path]
    assert len(times) == 4 and times[-1] - times[0] >= 3 / 2


class TestTenants(Tenants, Starvation):
    pass
