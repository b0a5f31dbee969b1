"""`install --single-pod`, with its containers run as processes, and moves to a fleet and back."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import yaml

from tests.deploy.kubelet import Kubelet, Service
from tests.deploy.support import IMAGE, config_flag, removed_afterwards, trimtab
from tests.standalone.notes import Note
from tests.standalone.support import LOAD, await_text, note
from tests.support import web
from trimtab import ApiError, ConfigError, ConfigMap, Deployment, Pod
from trimtab.install import Layout, install
from trimtab.kinds import EndpointSlice, NetworkPolicy, ServiceAccount
from trimtab.testing import Cluster, eventually

FLEET = ("redis", "watch", "worker", "webhook", "beat", "flower")
HOLD = {"metadata": {"finalizers": ["example.com/processes"]}}


@pytest.fixture
def stage(control_plane, cluster, tmp_path):
    name = cluster.namespace
    with ExitStack() as cleanup:
        cleanup.enter_context(removed_afterwards(control_plane.api, name))
        service = cleanup.enter_context(Service())
        cleanup.callback(service.shutdown)
        config = config_flag(
            tmp_path,
            installation=name,
            namespace=f"{name}-home",
            webhook={"url": service.url},
            metrics={"secure": False},
            controllers={"note": {"namespaces": [name], "journal": str(tmp_path / "journal")}},
        )
        common = (LOAD, config, f"--kubeconfig={control_plane.kubeconfig}")
        home = Cluster(control_plane.api, f"{name}-home")
        kubelet = Kubelet(control_plane, home, name, tmp_path)
        cleanup.callback(lambda: [process.kill() for process in kubelet.processes])
        yield SimpleNamespace(
            home=home,
            kubelet=kubelet,
            service=service,
            install=lambda *flags: trimtab("install", *common, IMAGE, *flags),
            trimtab=lambda *words: trimtab(*words, *common),
        )


def names(home, kind):
    prefix = home.namespace.removesuffix("home")
    return {each["metadata"]["name"].removeprefix(prefix) for each in home.list(kind)}


def await_admission(cluster):
    def is_denied():
        with pytest.raises(ApiError) as refusal:
            cluster.api.request(
                "POST",
                Note.kind.path(cluster.namespace),
                note("x", text="rude"),
                query={"dryRun": "All"},
            )
        return "be polite" in str(refusal.value)

    eventually(is_denied)


def test_one_restricted_pod_runs_every_role_and_admits_while_redis_is_down(stage, cluster):
    stage.install("--single-pod")
    assert names(stage.home, Deployment) == {"standalone"}
    eventually(lambda: len(stage.home.list(Pod)) == 1)

    def served():
        slices = stage.home.list(EndpointSlice)
        return {e["ports"][0]["name"]: len(e["endpoints"]) for e in slices if e["ports"]}

    eventually(lambda: served() == {"webhook": 1, "flower": 1, "metrics": 1})

    pod = stage.kubelet.start("standalone")
    stage.service.backend = pod.port
    await_admission(cluster)
    cluster.create(note("a", text="hi"))
    await_text(cluster, "a", "hi")
    status = json.loads(trimtab("status", "-ojson", env=pod.env))
    assert [each["role"] for each in status["processes"]] == ["beat", "flower", "watch", "worker"]
    metrics = web.get(f"http://{pod.env['TRIMTAB_METRICS__ADDRESS']}/metrics").data.decode()
    assert "workqueue_depth{" in metrics
    assert "controller_runtime_webhook_requests_total{" in metrics

    (redis,) = pod.sidecars
    redis.kill()
    eventually(lambda: "Redis" in pod.process.log.read_text().rpartition("worker started")[2])
    assert web.get(f"http://{pod.env['TRIMTAB_HEALTH__ADDRESS']}/readyz").status == 200
    cluster.create(note("b", text="meanwhile"))
    redis.start()
    await_text(cluster, "b", "meanwhile")
    stage.kubelet.stop(pod)
    assert "is forbidden: User" not in pod.process.log.read_text()


def test_flags_of_a_fleet_are_refused():
    with pytest.raises(AssertionError, match="--workers makes no sense with --single-pod"):
        trimtab("manifests", LOAD, "--single-pod", "--workers=3")


def test_with_the_users_redis_the_pod_has_none():
    text = trimtab("manifests", LOAD, "--single-pod", "--redis-secret=mine")
    (found,) = (each for each in yaml.safe_load_all(text) if each["kind"] == "Deployment")
    assert [each["name"] for each in found["spec"]["template"]["spec"]["initContainers"]] == [
        "secrets"
    ]


def test_a_cluster_without_sidecars_is_refused():
    api = Mock(**{"request.return_value": {"minor": "28+", "gitVersion": "v1.28.15-eks"}})
    with pytest.raises(ConfigError, match=r"1\.29 or newer, and this cluster has v1\.28\.15-eks"):
        next(install(api, Mock(), Layout("image", single_pod=True)))


class Load:
    """Creates Notes, and keeps editing one."""

    def __init__(self, cluster):
        self._cluster, self.texts, self.refused = cluster, {}, []
        self.stop = threading.Event()

    def run(self):
        for number in itertools.count():
            if self.stop.wait(0.1):
                return
            name, spec = f"n{number // 4}", {"text": str(number), "seconds": 0.3}
            try:
                if name in self.texts:
                    self._cluster.patch(Note, name, {"spec": spec})
                else:
                    self._cluster.create(note(name, **spec))
                self.texts[name] = spec["text"]
            except ApiError as error:
                self.refused.append(str(error))


def writers_in_turn(journal):
    """Each Redis whose fleet reconciled, in order. Fails if two did so at once."""
    turns, running = [], 0
    for line in journal.read_text().splitlines():
        what, _, redis = line.split()
        if turns[-1:] != [redis]:
            assert running == 0, line
            turns.append(redis)
        running += 1 if what == "start" else -1
    return turns


@pytest.mark.slow
def test_moving_to_a_fleet_and_back_under_load_loses_nothing(stage, cluster, tmp_path):
    home, kubelet, prefix = stage.home, stage.kubelet, f"{cluster.namespace}-"
    load, uids = Load(cluster), set()

    def await_progress():
        before = len(load.texts)
        eventually(lambda: cluster.exists(ConfigMap, f"n{before + 1}"), 120)
        uids.update((e["metadata"]["name"], e["metadata"]["uid"]) for e in cluster.list(ConfigMap))

    def move(old, roles, *flags):
        """A finalizer keeps each old Deployment until its processes have ended."""
        for role in old:
            home.patch(Deployment, prefix + role, HOLD)
        installing = pool.submit(stage.install, *flags)
        eventually(lambda: names(home, Deployment) >= set(roles) or installing.done(), 120)
        new = {role: kubelet.start(role) for role in roles}
        stage.service.backend = (new.get("webhook") or new["standalone"]).port
        for role in sorted(old, key=lambda role: role == "redis"):
            eventually(
                lambda r=role: "deletionTimestamp" in home.get(Deployment, prefix + r)["metadata"]
            )
            kubelet.stop(old[role])
            home.patch(Deployment, prefix + role, {"metadata": {"finalizers": None}})
        assert "no longer needed" not in installing.result()
        assert names(home, Deployment) == set(roles)
        assert names(home, ServiceAccount) == {"default", *roles}
        await_progress()
        return new

    stage.install("--single-pod")
    policies = names(home, NetworkPolicy)
    running = {"standalone": kubelet.start("standalone")}
    stage.service.backend = running["standalone"].port
    await_admission(cluster)
    cluster.create(note("paused", text="before"))
    await_text(cluster, "paused", "before")
    trimtab("pause", "note/paused", "-n", cluster.namespace, env=running["standalone"].env)
    cluster.patch(Note, "paused", {"spec": {"text": "after"}})
    with ThreadPoolExecutor(2) as pool, ExitStack() as cleanup:
        cleanup.callback(load.stop.set)
        loading = pool.submit(load.run)
        await_progress()
        running = move(running, FLEET)
        running = move(running, ["standalone"], "--single-pod")
        # A rollout of the single pod has two Redis servers too.
        successor = kubelet.start("standalone")
        stage.service.backend = successor.port
        kubelet.stop(running["standalone"])
        await_progress()
        load.stop.set()
        loading.result()

    for name, text in load.texts.items():
        await_text(cluster, name, text)
    assert len(uids) == len(dict(uids))
    assert cluster.get(ConfigMap, "paused")["data"] == {"text": "before"}
    assert len(writers_in_turn(tmp_path / "journal")) == 4
    assert names(home, NetworkPolicy) == policies
    assert not load.refused
    said = "".join(process.log.read_text() for process in kubelet.processes)
    assert "Traceback" not in said
    assert "is forbidden: User" not in said
