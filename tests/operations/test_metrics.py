from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from tests.support import web
from tests.support.probes import Probe
from trimtab.sandbox.ports import free_port
from trimtab.testing import eventually

CONTROLLER, QUEUE = {"controller"}, {"name", "controller"}
CONTROLLER_RUNTIMES = {
    "controller_runtime_reconcile_total": {"controller", "result"},
    "controller_runtime_reconcile_errors_total": CONTROLLER,
    "controller_runtime_terminal_reconcile_errors_total": CONTROLLER,
    "controller_runtime_reconcile_panics_total": CONTROLLER,
    "controller_runtime_reconcile_timeouts_total": CONTROLLER,
    "controller_runtime_reconcile_time_seconds_bucket": {"controller", "le"},
    "controller_runtime_max_concurrent_reconciles": CONTROLLER,
    "controller_runtime_active_workers": CONTROLLER,
    "workqueue_depth": {*QUEUE, "priority"},
    "workqueue_adds_total": QUEUE,
    "workqueue_retries_total": QUEUE,
    "workqueue_queue_duration_seconds_bucket": {*QUEUE, "le"},
    "workqueue_work_duration_seconds_bucket": {*QUEUE, "le"},
    "workqueue_unfinished_work_seconds": QUEUE,
    "workqueue_longest_running_processor_seconds": QUEUE,
    "rest_client_requests_total": {"code", "method", "host"},
    "leader_election_master_status": {"name"},
}


def scrape(*urls):
    texts = (web.get(url).data.decode() for url in urls)
    families = (family for text in texts for family in text_string_to_metric_families(text))
    return [sample for family in families for sample in family.samples]


def total(samples, name, /, **labels):
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def start_watcher(rig, controllers):
    address = f"127.0.0.1:{free_port()}"
    env = {"TRIMTAB_METRICS__ADDRESS": address, "TRIMTAB_CONTROLLERS": controllers}
    rig.roles.await_ready(rig.roles.start("watch", env=env))
    return f"http://{address}/metrics"


def test_sums_over_replicas_are_the_fleets_figures(launch, proxy):
    rig = launch("alpha", "beta", roles=["worker", "worker"])
    urls = [start_watcher(rig, "beta")]
    eventually(lambda: rig.state("beta").leader)
    urls += start_watcher(rig, "alpha,beta"), start_watcher(rig, "alpha,beta")
    rig.await_serving()

    proxy.once(409, lambda request: request.method == "PATCH")
    rig.create("conflict", report=True, value="x")
    rig.create("slow", seconds=0.3, children=2)
    rig.create("timer", requeue=3600)
    rig.create("failed", fault="terminal")
    rig.create("panic", team="beta", fault="raise")
    rig.await_run("conflict", count=3)
    rig.await_run("panic", count=2)
    rig.change("panic", fault="", value="mended")
    rig.await_run("panic", "mended")
    for controller in ("alpha", "beta"):
        rig.await_idle(controller)
    rig.create("busy", gate="never")
    rig.await_start("busy")
    created = {"code": "201", "method": "POST"}  # A Lease is created by a PUT.
    eventually(lambda: total(scrape(*urls), "rest_client_requests_total", **created) == 3)

    samples, alpha = scrape(*urls), {"controller": "alpha"}
    assert {
        s.name: set(s.labels) for s in samples if s.name in CONTROLLER_RUNTIMES
    } == CONTROLLER_RUNTIMES
    shared = Counter((s.name, *sorted(s.labels.items())) for s in samples)
    per_process = {"trimtab_redis_up", "leader_election_master_status"}
    assert {name for (name, *_), count in shared.items() if count > 1} == per_process
    assert not any("timer" in value for s in samples for value in s.labels.values())

    runs = Counter(run.controller for run in rig.journal.finished())
    results = {
        s.labels["result"]: s.value
        for s in samples
        if "result" in s.labels and s.labels["controller"] == "alpha"
    }
    assert results == {"success": runs["alpha"] - 3, "error": 1, "requeue": 1, "requeue_after": 1}
    for name, expected in {
        "controller_runtime_terminal_reconcile_errors_total": 1,
        "controller_runtime_reconcile_panics_total": 0,
        "controller_runtime_reconcile_time_seconds_count": runs["alpha"],
        "workqueue_queue_duration_seconds_count": runs["alpha"],
        "workqueue_adds_total": runs["alpha"] + 1,
        "workqueue_retries_total": 2,
        "controller_runtime_active_workers": 1,
        "controller_runtime_max_concurrent_reconciles": 20,
        "trimtab_failing_objects": 1,
    }.items():
        assert total(samples, name, **alpha) == expected, name
    assert total(samples, "controller_runtime_reconcile_panics_total") == runs["beta"] - 1
    quick = total(samples, "workqueue_work_duration_seconds_bucket", le="0.25", **alpha)
    assert quick <= runs["alpha"] - 2
    assert total(samples, "workqueue_work_duration_seconds_sum", **alpha) > 0.6
    assert total(samples, "workqueue_longest_running_processor_seconds", **alpha) > 0
    assert total(samples, "leader_election_master_status", name="beta") == 1
    assert total(samples, "rest_client_requests_total", code="409", method="PATCH") == 1

    first = rig.processes("watch")[0]
    first.kill()
    counted = "controller_runtime_reconcile_total"
    before = total(samples, counted, controller="beta")
    eventually(lambda: total(scrape(*urls[1:]), counted, controller="beta") == before > 0)
    rig.redis.process.kill()
    assert [(s.name, s.value) for s in scrape(urls[1])] == [("trimtab_redis_up", 0)]


def test_a_webhook_server_counts_its_own_requests(launch, cluster):
    rig = launch("gamma", roles=())
    rig.install()
    rig.start("webhook")
    checked = Probe(metadata={"generateName": "a", "labels": {"admission": ""}}, spec={}).to_json()
    prefix, url = "controller_runtime_webhook", rig.roles.webhook_metrics_url
    hook = {"webhook": "/gamma/validate-test-trimtab-example-v1-probe"}
    eventually(lambda: cluster.create(checked) and total(scrape(url), f"{prefix}_requests_total"))

    samples = scrape(url)
    assert total(samples, f"{prefix}_requests_total", code="200", **hook) == 1
    assert total(samples, f"{prefix}_latency_seconds_count", **hook) == 1
    assert [s.value for s in samples if s.name == f"{prefix}_requests_in_flight"] == [0]
    assert total(samples, "rest_client_requests_total", code="200") > 0


def test_a_sweep_that_events_run_feeds_declared_metrics(launch):
    rig = launch("census", roles=["worker"])
    url = start_watcher(rig, "census")
    for names in (["a"], ["a", "b"], ["a", "b", "c"]):
        rig.create(names[-1], team="census", seconds=0.01)
        eventually(lambda n=names: rig.journal.entries("sweep")[-1]["before"] == n)

    samples = scrape(url)
    buckets = {s.labels["le"]: s.value for s in samples if s.name == "census_size_bucket"}
    assert buckets == {"1.0": 1, "2.0": 2, "+Inf": 3}
    assert total(samples, "census_size_sum", of="probes") == 6
    gauged = {s.labels["name"]: s.value for s in samples if s.name == "census_seconds"}
    assert gauged == dict.fromkeys("abc", 0.01)
    assert "left a gauge out" in rig.log("watch")
