from datetime import datetime

from tests.support.cache import the_cached
from tests.support.probes import Probe
from trimtab import ConfigMap
from trimtab.testing import eventually

WITH_BEAT = ["watch", "worker", "beat"]


def test_two_beats_send_each_sweep_once_per_period(launch):
    rig = launch("gamma", roles=[*WITH_BEAT, "beat"], log_level="debug")
    rig.create("a", team="gamma")
    eventually(lambda: sum(e["names"] == ["a"] for e in rig.journal.entries("sweep")) >= 4)

    sent = sorted(line[:27] for line in rig.log("beat").splitlines() if "count_probes" in line)
    seconds = [datetime.fromisoformat(stamp).timestamp() for stamp in sent]
    assert seconds[-1] - seconds[0] > 0.6 * (len(seconds) - 1)

    rig.processes("beat")[0].kill()
    swept = len(rig.journal.entries("sweep"))
    eventually(lambda: len(rig.journal.entries("sweep")) > swept + 1)


def test_a_resync_repairs_a_wrong_cache(launch, cluster):
    rig = launch(roles=["watch", "worker"], resync_every="1s")
    rig.create("a", value="old", children=1)
    rig.await_run("a", count=2)
    probe = the_cached(rig.store.redis, Probe, cluster.namespace, "a")
    old_body = probe.body
    rig.change("a", value="new")
    rig.await_run("a", "new")
    rig.await_idle()

    (child,) = [name for name in cluster.names(ConfigMap) if name.startswith("a-")]
    probe.replace_body(old_body, version="9" * 15)
    the_cached(rig.store.redis, ConfigMap, cluster.namespace, child).hide()
    before = len(rig.journal.runs())
    rig.start("beat")
    eventually(
        lambda: any((r.value, r.children) == ("new", 1) for r in rig.journal.runs()[before:])
    )


def test_the_watchdog_reports_stuck_objects(launch):
    rig = launch("gamma", roles=WITH_BEAT, stuck_after="1s")
    rig.create("fine", team="gamma")
    rig.create("says-so", team="gamma", value="stuck")
    rig.create("failing", team="gamma", fault="terminal")

    (event, *_) = eventually(lambda: rig.cluster.events("Stuck"))
    assert (event["regarding"]["name"], event["note"]) == ("says-so", "it says so")
    eventually(lambda: f"objects=['{rig.cluster.namespace}/failing']" in rig.log("worker"))


def test_the_watchdog_restarts_a_stalled_stream(launch, proxy):
    rig = launch(roles=WITH_BEAT, watch_timeout="1s", watchdog_every="500ms")
    proxy.once("hang", lambda request: "/probes?limit=1" in request.path)
    eventually(lambda: "a stream has stalled" in rig.log("worker"), timeout=25)
    rig.create("a")
    rig.await_run("a")


def test_garbage_collection_removes_a_past_epoch(launch):
    rig = launch(roles=WITH_BEAT, collect_every="1s")
    rig.create("a")
    rig.await_run("a")
    past = rig.key("*")
    assert rig.store.redis.keys(past)

    rig.store.redis.hdel("trimtab:meta", "epoch")
    rig.await_run("a", count=2)
    eventually(lambda: not rig.store.redis.keys(past))
    assert rig.state().synced
