"""G1 to G9, each on a real watcher, Redis, API server and at least two worker processes."""

import base64
import signal
import time
from collections import Counter

from tests.support.cache import the_cached
from tests.support.journal import most_at_once
from tests.support.probes import Probe
from trimtab import Key, Secret
from trimtab.store.workqueue import WorkQueue
from trimtab.testing import eventually


def restart_redis(rig):
    rig.redis.process.kill()
    rig.redis.process.start()
    rig.redis.await_ready()


def test_g1_no_work_is_lost_when_any_process_is_killed(launch):
    rig = launch()
    rig.create("a", gate="go", value="1")
    first = rig.await_start("a")
    rig.worker(first.pid).kill()
    rig.journal.open_gate("go")
    assert rig.await_run("a", "1").pid != first.pid

    rig.processes("watch")[0].kill()
    rig.change("a", value="while no watcher ran")
    rig.start("watch", "worker")
    rig.await_run("a", "while no watcher ran")

    rig.redis.process.kill()
    rig.change("a", value="while Redis was down")
    restart_redis(rig)
    rig.await_run("a", "while Redis was down")


def test_g1_no_work_is_lost_when_redis_rolls_back(launch):
    rig = launch()
    rig.create("a", value="in the snapshot")
    rig.await_run("a")
    rig.await_idle()
    rig.store.redis.save()

    workers = rig.processes("worker")
    for worker in workers:
        worker.signal(signal.SIGSTOP)
    rig.change("a", value="queued, then rolled back")
    eventually(lambda: rig.state().fresh)
    restart_redis(rig)
    for worker in workers:
        worker.signal(signal.SIGCONT)
    rig.await_run("a", "queued, then rolled back")


def test_g2_a_key_runs_on_one_worker_at_a_time(launch):
    rig = launch(threads=2)
    names = ["a", "b", "c"]
    for name in names:
        rig.create(name, seconds=0.03)
    changes = iter(range(10_000))

    def keep_changing():
        for name in names:
            rig.change(name, value=str(next(changes)))
        return (
            all(len({r.pid for r in rig.journal.runs(n)}) == 2 for n in names)
            and len(rig.journal.runs()) > 30
        )

    eventually(keep_changing)
    rig.await_idle()
    assert [most_at_once(rig.journal.runs(name)) for name in names] == [1, 1, 1]


def test_g2_a_worker_that_lost_its_claim_starts_no_write(launch, proxy):
    rig = launch()
    rig.create("a", gate="go", children=1)
    paused = rig.worker(rig.await_start("a").pid)
    paused.signal(signal.SIGSTOP)
    rig.change("a", gate="", children=0, value="successor")
    rig.await_run("a", "successor")

    rig.journal.open_gate("go")
    paused.signal(signal.SIGCONT)
    assert rig.await_run("a", "").error == "ClaimLost"
    assert [request for request in proxy.writes() if "configmaps" in request.path] == []


def test_g3_running_reconciles_stay_within_both_limits(launch):
    rig = launch("alpha", "beta", concurrency=5, alpha={"concurrency": 3})
    for number in range(10):
        rig.create(f"a{number}", gate="go", seconds=0.02)
    eventually(lambda: len(rig.journal.runs()) == 3)
    for number in range(10):
        rig.create(f"b{number}", team="beta", gate="go", seconds=0.02)
    eventually(lambda: len(rig.journal.runs()) == 5)
    rig.journal.open_gate("go")

    eventually(lambda: len(rig.journal.finished()) == 20)
    runs = rig.journal.runs()
    assert most_at_once(runs) == 5
    assert most_at_once([run for run in runs if run.controller == "alpha"]) == 3


def test_g3_api_requests_stay_within_the_fleets_rate(launch, proxy):
    rig = launch(qps=20, burst=5, threads=2)
    for name in "abcd":
        rig.create(name, gate="go", reads=10)
    eventually(lambda: len({run.pid for run in rig.journal.runs()}) == 2)
    began = time.monotonic()
    rig.journal.open_gate("go")
    eventually(lambda: len(rig.journal.finished()) == 4)

    times = sorted(request.at for request in proxy.requests if request.path.endswith("/absent"))
    assert len(times) == 40
    assert all(sent <= 5 + 20 * (at - began) for sent, at in enumerate(times, start=1))


def test_g4_a_reconcile_sees_earlier_writes_made_on_another_worker(launch, proxy):
    rig = launch()
    rig.create("a", gate="go", children=3)
    creator = rig.worker(rig.await_start("a").pid)
    rig.processes("watch")[0].kill()
    rig.journal.open_gate("go")
    rig.await_run("a", count=2)
    creator.signal(signal.SIGTERM)
    creator.wait(60)

    WorkQueue(rig.store).enqueue("alpha", Key(rig.cluster.namespace, "a"))
    assert rig.await_run("a", count=3).pid != creator.pid
    assert [run.children for run in rig.journal.runs()] == [0, 3, 3]
    assert len(proxy.writes()) == 3


def test_g4_a_write_whose_reply_was_lost_is_seen_too(launch, proxy):
    rig = launch()
    rig.create("a", gate="go", children=1)
    rig.await_start("a")
    proxy.watches_flow.clear()
    proxy.once("lose reply", lambda request: request.is_write)
    rig.journal.open_gate("go")
    assert rig.await_run("a").error == "ApiError"
    rig.await_run("a", count=2)

    WorkQueue(rig.store).enqueue("alpha", Key(rig.cluster.namespace, "a"))
    rig.await_run("a", count=3)
    assert [run.children for run in rig.journal.runs()] == [0, 1, 1]
    assert len(proxy.writes()) == 1


def test_g5_a_converged_object_causes_no_writes(launch, proxy):
    rig = launch()
    rig.create("a", children=2, report=True, value="1")
    rig.await_run("a", count=2)
    rig.await_idle()
    assert [request.method for request in proxy.writes()] == ["POST", "POST", "PATCH"]

    before = len(rig.journal.runs())
    rig.maintenance.resync("alpha")
    rig.await_run("a", count=before + 1)
    rig.await_idle()
    assert len(proxy.writes()) == 3


def test_g5_a_burst_of_events_on_a_waiting_key_is_one_reconcile(launch):
    rig = launch(concurrency=1)
    rig.create("in-the-way", gate="go")
    rig.await_start("in-the-way")
    rig.create("a")
    for number in range(1, 31):
        rig.change("a", value=str(number))
    rig.await_delivery()
    rig.journal.open_gate("go")
    rig.await_run("a")
    rig.await_idle()
    assert [run.value for run in rig.journal.runs("a")] == ["30"]


def test_g6_a_fresh_change_overtakes_a_backlog_which_still_drains(launch):
    rig = launch(roles=[], concurrency=1)
    for number in range(40):
        rig.create(f"old{number}", gate="go")
    rig.start("watch", "worker", "worker")
    eventually(rig.journal.runs)
    rig.create("fresh", requeue=0)
    rig.await_delivery()
    rig.journal.open_gate("go")

    # The fresh key asks to run again for ever, and must not keep the backlog waiting.
    eventually(lambda: len({run.name for run in rig.journal.finished()}) == 41)
    assert "fresh" in [run.name for run in rig.journal.runs()[:3]]


def test_g6_a_busy_or_failing_controller_starves_no_other(launch):
    rig = launch("alpha", "beta", concurrency=2, max_backoff="10ms")
    for number in range(10):
        rig.create(f"failing{number}", fault="raise", seconds=0.02)
    eventually(lambda: len(rig.journal.finished()) > 20)
    rig.create("other-controller", team="beta")
    rig.create("same-controller")
    assert rig.await_run("other-controller").error is None
    assert rig.await_run("same-controller").error is None


def test_g7_a_hung_reconcile_backs_off_and_is_reported(launch):
    rig = launch("alpha", "beta", roles=["watch", "worker"], alpha={"timeout": "2s"})
    rig.create("bystander", team="beta", gate="go")
    doomed = rig.worker(rig.await_start("bystander").pid)
    rig.create("hung", fault="hang")
    assert rig.await_start("hung").pid == doomed.pid
    (survivor,) = rig.start("worker")

    assert doomed.wait(60) == 1
    rig.journal.open_gate("go")
    assert rig.await_run("bystander").pid == survivor.pid
    assert (
        "deadline of 2 s" in eventually(lambda: rig.cluster.events("ReconcileCrashed"))[0]["note"]
    )
    assert rig.maintenance.results()["beta", "interrupted"] == 1
    assert "in misbehave" in doomed.log.read_text()

    first, second = eventually(lambda: len(runs := rig.journal.runs("hung")) > 1 and runs[:2])
    assert second.start - first.start > 2 + 4, "there was no backoff after the deadline"
    assert second.pid not in (doomed.pid, survivor.pid)


def test_g7_a_reconcile_that_kills_its_process_is_found_and_runs_alone(launch):
    rig = launch(roles=["watch", "worker", "worker", "worker"])
    rig.create("killer", fault="kill")
    (event, *_) = eventually(lambda: rig.cluster.events("ReconcileCrashed"))
    assert event["regarding"]["name"] == "killer"
    assert "signal 9" in event["note"]
    assert len(rig.processes("worker")) == 1

    rig.create("other")
    rig.change("killer", fault="", value="mended")
    assert rig.await_run("other").pid == rig.processes("worker")[0].pid
    mended = rig.await_run("killer", "mended")
    assert mended.start - rig.journal.runs("killer")[2].start > 4, "a change shortened the backoff"
    assert Counter(run.value for run in rig.journal.runs("killer"))[""] >= 3
    assert len(rig.processes("worker")) == 1


def test_g8_a_relist_rebuilds_all_that_redis_held(launch, proxy):
    rig = launch()
    rig.create("parent", children=2)
    rig.create("timer", requeue=3600)
    rig.await_run("parent", count=2)
    rig.await_run("timer")
    rig.await_idle()
    before = len(rig.journal.runs("parent"))

    rig.store.redis.flushall()
    assert rig.await_run("parent", count=before + 1).children == 2
    rig.await_run("timer", count=2)
    eventually(lambda: rig.maintenance.fleet_state().delayed == 1)
    assert len(proxy.writes()) == 2


def everything_in(redis):
    readers = {
        b"string": redis.get,
        b"hash": redis.hgetall,
        b"set": redis.smembers,
        b"list": lambda key: redis.lrange(key, 0, -1),
        b"zset": lambda key: redis.zrange(key, 0, -1),
        b"stream": redis.xrange,
        b"none": lambda key: None,
    }
    return repr({key: readers[redis.type(key)](key) for key in redis.scan_iter()})


def test_g9_redis_reveals_no_contents(launch):
    rig = launch()
    password = base64.b64encode(b"hunter2-password").decode()
    metadata = {"name": "a", "annotations": {"note": "hunter2-annotation"}}
    rig.cluster.create(Secret(metadata=metadata, data={"password": password}).to_json())
    rig.create("a", value="hunter2-value", secret="a", report=True)
    assert rig.await_run("a", count=2).secret == {"password": password}

    stored = everything_in(rig.store.redis)
    assert the_cached(rig.store.redis, Secret, rig.cluster.namespace, "a").body
    for text in (stored, rig.log("worker"), rig.log("watch")):
        assert "hunter2" not in text
        assert password not in text


def test_g9_writing_to_redis_cannot_forge_an_object(launch):
    rig = launch()
    for name in ("victim", "donor"):
        rig.create(name, value=name)
        rig.await_run(name)
    rig.await_idle()
    namespace, redis = rig.cluster.namespace, rig.store.redis
    victim, donor = (the_cached(redis, Probe, namespace, name) for name in ("victim", "donor"))

    forgeries = [donor.body, b'{"metadata": {"name": "victim"}, "spec": {}}', b"x"]
    for count, forgery in enumerate(forgeries, start=2):
        victim.replace_body(forgery)
        WorkQueue(rig.store).enqueue("alpha", Key(namespace, "victim"))
        assert rig.await_run("victim", count=count).value == "victim"
    assert rig.log("worker").count("failed to open") == len(forgeries)
