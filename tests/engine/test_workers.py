import signal
import sys
import time
from itertools import pairwise
from pathlib import Path

import urllib3

from tests.support import web
from tests.support.probes import Probe
from trimtab import ConfigMap, Conflict, Key
from trimtab.sandbox.processes import Process
from trimtab.store.workqueue import WorkQueue
from trimtab.testing import eventually

ONE_WORKER = ["watch", "worker"]


def test_errors_back_off_and_a_change_overrides_the_backoff(launch):
    rig = launch(roles=ONE_WORKER)
    rig.create("a", fault="raise")
    rig.await_run("a", count=9)
    gaps = [later.start - earlier.end for earlier, later in pairwise(rig.journal.finished("a")[:9])]
    assert all(gap >= 0.8 * 0.005 * 2**number - 0.001 for number, gap in enumerate(gaps))
    assert "RuntimeError: as asked" in rig.log("worker")

    rig.change("a", fault="", value="mended")
    assert rig.await_run("a", "mended").error is None
    eventually(lambda: rig.maintenance.fleet_state().delayed == 0)


def test_a_terminal_error_waits_for_a_change_and_a_delay_fires_once(launch):
    rig = launch(roles=ONE_WORKER)
    rig.create("terminal", fault="terminal")
    (event,) = eventually(lambda: rig.cluster.events("AsAsked"))
    assert (event["type"], event["note"]) == ("Warning", "as asked")

    rig.create("timer", requeue=1)
    first, second = rig.await_run("timer"), rig.await_run("timer", count=2)
    assert second.start - first.end >= 0.999
    rig.maintenance.resync("alpha")
    rig.await_run("timer", count=4)
    assert len(rig.journal.runs("terminal")) == 1

    rig.change("terminal", fault="", value="mended")
    rig.await_run("terminal", "mended")


def test_a_conflict_is_retried_without_an_error_in_the_log(launch):
    rig = launch(roles=ONE_WORKER)
    rig.create("a", gate="go", report=True, value="read")
    rig.await_start("a")
    rig.change("a", value="changed since")
    rig.journal.open_gate("go")
    eventually(lambda: rig.cluster.get(Probe, "a")["status"] == {"seen": "changed since"})
    assert rig.journal.runs("a")[0].error == Conflict.__name__
    assert rig.maintenance.results()["alpha", "conflict"] >= 1
    assert "[error" not in rig.log("worker")


def test_the_deadline_ends_a_request_that_hangs_and_spares_the_process(launch, proxy):
    rig = launch(roles=ONE_WORKER, alpha={"timeout": "2s"})
    proxy.once("hang", lambda request: request.path.endswith("/absent"))
    rig.create("a", reads=1)
    assert rig.await_run("a", count=2).error is None
    first, second = rig.journal.runs("a")
    assert first.error == "ApiError"
    assert first.pid == second.pid


def test_too_many_requests_is_retried_after_the_time_that_the_server_names(launch, proxy):
    rig = launch(roles=ONE_WORKER)
    proxy.once(429, lambda request: request.is_write)
    rig.create("a", children=1)
    assert rig.await_run("a").error is None
    refused, accepted = proxy.writes()
    assert accepted.at - refused.at >= 1


def test_sigterm_finishes_what_is_running_and_claims_nothing_more(launch):
    rig = launch(roles=ONE_WORKER, lease="2s")
    rig.create("running", gate="go", report=True, value="done")
    worker = rig.worker(rig.await_start("running").pid)
    worker.signal(signal.SIGTERM)
    # That takes about as long as the claim lasts, which the draining worker must still renew.
    eventually(lambda: not rig.state().served)
    rig.create("late")
    rig.await_delivery()

    rig.journal.open_gate("go")
    assert worker.wait(60) == 0
    assert rig.cluster.get(Probe, "running")["status"] == {"seen": "done"}
    assert [run.name for run in rig.journal.runs()] == ["running"]
    rig.start("worker")
    rig.await_run("late")


def test_a_worker_with_an_unacknowledged_task_survives_the_loss_of_redis(launch):
    rig = launch(roles=ONE_WORKER)
    rig.create("running", gate="go")
    worker = rig.worker(rig.await_start("running").pid)
    rig.redis.process.kill()
    eventually(lambda: "Connection to broker lost" in rig.log("worker"))
    rig.redis.process.start()
    rig.create("after")
    assert rig.await_run("after").pid == worker.pid
    assert "Traceback" not in rig.log("worker")
    assert "In Celery 5.1" not in rig.log("worker")


def test_a_lost_wakeup_is_sent_again(launch):
    rig = launch(roles=ONE_WORKER)
    rig.create("a")
    rig.await_run("a")
    rig.await_idle()
    rig.store.waker.wake = lambda controllers: None
    WorkQueue(rig.store).enqueue("alpha", Key(rig.cluster.namespace, "a"))
    rig.await_run("a", count=2)


def test_a_malformed_object_gets_an_event_naming_the_field_and_others_carry_on(launch, cluster):
    rig = launch(roles=ONE_WORKER)
    body = b'{"apiVersion": "%s", "kind": "Probe", "metadata": %s, "spec": {"extra": %s}}' % (
        Probe.kind.api_version.encode(),
        b'{"name": "deep", "labels": {"team": "alpha"}}',
        b'{"in":' * 2000 + b"{}" + b"}" * 2000,
    )
    headers = {"Content-Type": "application/json"}
    path = Probe.kind.path(cluster.namespace)
    assert cluster.api.transport.send("POST", path, headers, body, 30).status == 201
    rig.create("fine")
    rig.await_run("fine")

    (event,) = eventually(lambda: cluster.events("InvalidSpec"))
    assert event["regarding"]["name"] == "deep"
    assert "spec.extra.in.in" in event["note"]
    assert "nested more than 254 levels" in event["note"]
    eventually(lambda: rig.maintenance.results()["alpha", "terminal"] == 1)
    assert rig.maintenance.fleet_state().delayed == 0
    cluster.delete(Probe, "deep")


def test_a_finalizer_is_added_first_and_removed_once_cleanup_is_done(launch, cluster):
    rig = launch("gamma", roles=ONE_WORKER)
    rig.create("a", team="gamma", report=True, value="1")
    assert rig.await_run("a").error is None
    assert cluster.get(Probe, "a")["metadata"]["finalizers"] == ["test.trimtab.example/cleanup"]

    rig.create("unheld", team="gamma")
    rig.await_run("unheld")
    assert "finalizers" not in cluster.get(Probe, "unheld")["metadata"]

    cluster.patch(Probe, "a", {"metadata": {"annotations": {"hold": ""}}})
    cluster.delete(Probe, "a")
    eventually(lambda: len(rig.journal.entries("finalize")) > 2)
    cluster.patch(Probe, "a", {"metadata": {"annotations": None}})
    eventually(lambda: not cluster.exists(Probe, "a"))


def test_the_prefork_pool_replaces_a_child_that_dies(launch):
    rig = launch(roles=["watch"], threads=2)
    worker = rig.roles.start("worker", "--pool", "prefork")
    rig.create("killer", fault="kill")
    rig.await_start("killer")
    rig.create("a", children=1)
    assert rig.await_run("a", count=2).pid != worker.pid
    eventually(lambda: rig.cluster.events("ReconcileCrashed"))
    assert worker.exit_status is None


def test_plain_celery_commands_work(launch, tmp_path):
    rig = launch("gamma", roles=["watch"])
    celery = [Path(sys.executable).with_name("celery"), "-A", "tasks"]
    for role in ("worker", "beat", "flower"):
        process = Process(role, [*celery, role], tmp_path / f"{role}.log", rig.roles.env)
        rig.roles.processes.append(process)
    rig.create("a", team="gamma")
    rig.await_run("a")
    eventually(lambda: rig.journal.entries("sweep"))

    url = urllib3.util.parse_url(rig.roles.flower_url)
    tasks = f"http://127.0.0.1:{url.port}/api/tasks"

    def shown_in_flower():
        try:
            reply = web.get(tasks, headers=urllib3.make_headers(basic_auth=url.auth))
        except urllib3.exceptions.HTTPError:
            return False
        WorkQueue(rig.store).enqueue("gamma", Key(rig.cluster.namespace, "a"))
        results = [
            task["result"] for task in reply.json().values() if task["name"] == "reconcile gamma"
        ]
        return any(f"{rig.cluster.namespace}/a: success" in str(result) for result in results)

    eventually(shown_in_flower)
    assert web.get(tasks).status == 401


def test_every_added_worker_takes_a_share(launch):
    rig = launch(roles=ONE_WORKER, threads=2)
    for number in range(8):
        rig.create(f"p{number}", gate="go")
    for workers in (1, 2, 3):
        eventually(lambda workers=workers: len(rig.journal.runs()) == 2 * workers)
        assert len({run.pid for run in rig.journal.runs()}) == workers
        if workers < 3:
            rig.start("worker")


def test_a_child_made_just_before_a_crash_is_seen_under_a_lagging_watch(launch, proxy):
    rig = launch()
    rig.create("a", gate="go", children=1, report=True, value="1")
    creator = rig.worker(rig.await_start("a").pid)
    proxy.watches_flow.clear()
    at_status_write = proxy.once("hang", lambda request: request.method == "PATCH")
    rig.journal.open_gate("go")
    eventually(lambda: at_status_write)
    creator.kill()

    rig.await_run("a", count=2)
    assert [run.children for run in rig.journal.finished()] == [1, 1]
    assert [request.method for request in proxy.writes()].count("POST") == 1


def test_a_deleted_child_that_has_a_finalizer_is_seen_as_terminating(launch, cluster, proxy):
    rig = launch(roles=ONE_WORKER)
    rig.create("a", children=1)
    rig.await_run("a", count=2)
    (child,) = [name for name in cluster.names(ConfigMap) if name.startswith("a-")]
    cluster.patch(ConfigMap, child, {"metadata": {"finalizers": ["test.example/hold"]}})
    rig.await_idle()
    rig.change("a", gate="go", children=0, value="shrunk")
    rig.await_start("a", "shrunk")
    proxy.watches_flow.clear()
    rig.journal.open_gate("go")
    following = rig.await_run("a", "shrunk", count=2)
    assert (following.children, following.terminating) == (0, 1)


def test_running_roles_ride_out_an_api_outage_longer_than_a_claim_lasts(launch, proxy):
    rig = launch(roles=[*ONE_WORKER, "beat", "webhook"])
    leader = rig.state().leader
    proxy.fault = lambda request: 503
    proxy.cut_watches()
    began = time.monotonic()
    rig.create("a", children=1)
    eventually(lambda: proxy.requests[-1].at > began + 2 * rig.setup.config.lease)
    proxy.fault = lambda request: None
    # The event may slip through a watch as it is cut, and passes then fail during the outage.
    eventually(lambda: any(run.children == 1 for run in rig.journal.finished("a")))
    assert [process.exit_status for process in rig.roles.processes] == [None] * 4
    assert rig.state().leader == leader
