import signal

from tests.support.crds import remove_crd
from tests.support.probes import Probe
from trimtab import ConfigMap
from trimtab.testing import Cluster, eventually


def probe_lists(proxy):
    return [r for r in proxy.requests if r.is_list and "/probes?" in r.path]


def probe_watches(proxy):
    return [r for r in proxy.requests if r.is_watch and "/probes?" in r.path]


def test_a_long_list_is_read_in_pages(launch, proxy):
    rig = launch(roles=[])
    for number in range(260):
        rig.create(f"p{number}")
    rig.start("watch", "worker")
    eventually(lambda: len({run.name for run in rig.journal.finished()}) == 260)
    assert ["continue=" in request.path for request in probe_lists(proxy)] == [False, True]


def test_a_standby_resumes_from_the_checkpoint_without_a_list(launch, proxy):
    rig = launch(roles=["watch", "worker"], lease="4s")
    (leader,) = rig.processes("watch")
    (standby,) = rig.start("watch")
    assert rig.state().leader.endswith(f"-{leader.pid}")

    leader.kill()
    rig.create("a")
    rig.await_run("a")
    assert rig.state().leader.endswith(f"-{standby.pid}")
    assert len(probe_lists(proxy)) == 1

    standby.signal(signal.SIGTERM)
    assert standby.wait(30) == 0
    assert rig.state().leader is None


def test_an_expired_checkpoint_leads_to_a_list_that_finds_what_was_missed(launch, proxy):
    rig = launch(roles=["watch", "worker"])
    rig.create("a", children=1)
    rig.await_run("a", count=2)

    proxy.fault = lambda request: 503 if request.is_watch else None
    proxy.cut_watches()
    eventually(lambda: not proxy.watches)
    (child,) = [name for name in rig.cluster.names(ConfigMap) if name.startswith("a-")]
    rig.cluster.delete(ConfigMap, child)
    proxy.fault = lambda request: "expired" if request.is_watch else None
    eventually(lambda: rig.cluster.exists(ConfigMap, child))


def test_a_dead_connection_is_replaced(launch, proxy):
    rig = launch(roles=["watch", "worker"], watch_timeout="2s")
    eventually(lambda: proxy.watches)
    proxy.silence_watches()
    rig.create("a")
    rig.await_run("a")
    assert len(probe_lists(proxy)) == 1


def test_bookmarks_move_the_checkpoint_of_a_quiet_stream(launch):
    # The API server sends a bookmark shortly before a watch times out.
    rig = launch(roles=["watch"], watch_timeout="5s")
    eventually(lambda: rig.state().synced)
    elsewhere = rig.create("not-ours", team="beta")
    stream = rig.setup.controllers["alpha"].streams[0]
    version = int(elsewhere["metadata"]["resourceVersion"])
    eventually(lambda: int(rig.maintenance.checkpoint(stream)) >= version)


def test_an_absent_crd_is_waited_for(launch, cluster):
    remove_crd(cluster.api, Probe.kind, timeout=180)
    rig = launch(roles=["watch", "worker"], crds=False)
    eventually(lambda: "is its CRD installed?" in rig.log("watch"))
    rig.install_crds()
    eventually(lambda: rig.create("a"))
    rig.await_run("a")


def test_only_listed_namespaces_and_matching_labels_are_reconciled(launch, cluster):
    second, unlisted = (Cluster.in_new_namespace(cluster.api) for _ in range(2))
    settings = {"namespaces": [cluster.namespace, second.namespace], "selector": "tier!=test"}
    rig = launch(roles=["watch", "worker"], alpha=settings)
    for place, name, tier in [
        (unlisted, "unlisted", "live"),
        (cluster, "unselected", "test"),
        (cluster, "first", "live"),
        (second, "second", "live"),
    ]:
        metadata = {"name": name, "labels": {"team": "alpha", "tier": tier}}
        place.create(Probe(metadata=metadata, spec={}).to_json())
    rig.await_run("first")
    rig.await_run("second")
    assert {run.name for run in rig.journal.runs()} == {"first", "second"}


def test_a_mapped_watch_runs_old_and_new_keys_and_obeys_its_predicate(launch, cluster):
    rig = launch(roles=["watch", "worker"])
    for name in ("a", "b", "marker"):
        rig.create(name)
        rig.await_run(name)
    for name, target in (("settings", "a"), ("marker", "marker")):
        cluster.create(ConfigMap(metadata={"name": name, "labels": {"for": target}}).to_json())
        rig.await_run(target, count=2)

    cluster.patch(ConfigMap, "settings", {"metadata": {"annotations": {"filtered": "out"}}})
    cluster.patch(ConfigMap, "marker", {"data": {"after": "it"}})
    rig.await_run("marker", count=3)
    rig.await_idle()
    assert len(rig.journal.runs("a")) == 2

    cluster.patch(ConfigMap, "settings", {"metadata": {"labels": {"for": "b"}}})
    rig.await_run("a", count=3)
    rig.await_run("b", count=2)
    cluster.delete(ConfigMap, "settings")
    rig.await_run("b", count=3)


def test_a_checkpoint_ahead_of_the_cluster_opens_a_new_epoch(launch, proxy):
    rig = launch(roles=["watch", "worker"])
    rig.create("a")
    rig.await_run("a")
    epoch = rig.maintenance.fleet_state().epoch
    stream = rig.key("stream", rig.setup.controllers["alpha"].streams[0].id)

    def restore_etcd():
        rig.store.redis.hset(stream, "checkpoint", "9" * 15)
        proxy.cut_watches()
        return rig.maintenance.fleet_state().epoch != epoch

    eventually(restore_etcd)
    rig.await_run("a", count=2)


def test_every_role_waits_out_an_outage_and_says_so(launch, proxy):
    rig = launch(roles=[])
    rig.redis.process.kill()
    proxy.fault = lambda request: 503
    roles = [rig.roles.start(role) for role in ("watch", "worker", "webhook", "beat")]
    for role in ("watch", "worker", "webhook"):
        eventually(lambda role=role: "waiting: injected 503" in rig.log(role))
    proxy.fault = lambda request: None
    for role in ("watch", "worker", "beat"):
        eventually(lambda role=role: "waiting: Redis at 127.0.0.1" in rig.log(role))
    assert not rig.roles.is_ready(roles[0])

    rig.redis.process.start()
    rig.roles.await_ready()
    rig.create("a")
    rig.await_run("a")
    assert all("Traceback" not in process.log.read_text() for process in roles)
