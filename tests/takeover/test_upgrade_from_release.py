"""A fleet of the last release is upgraded to the working tree under load, and rolled back."""

import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import groupby
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.client.servers import listening
from tests.jobset.driver import name_of, uid
from tests.jobset.manifests import jobset, replicated
from tests.operations.test_failover import Forward
from tests.ray.manifests import group, ray_cluster
from tests.support import web
from tests.support.fixtures import show_logs
from tests.support.proxy import FleetProxy
from tests.support.release import export_release
from trimtab import AlreadyExists, Job, Key, Pod, merged
from trimtab.admission.registration import CONFIGURATION_KINDS
from trimtab.controllers.jobset import JobSet
from trimtab.controllers.ray import RayCluster
from trimtab.sandbox.ports import free_port
from trimtab.testing import Cluster, Fleet, eventually
from trimtab.testing.plugin import running_control_plane

ROLES = ("webhook", "watch", "worker", "worker", "beat")
CONTROLLERS = ("jobset", "ray")
COUNTERS = ("jobset_completed_total", "controller_runtime_reconcile_total", "workqueue_adds_total")
STEP_SECONDS = 1
NEW_CLUSTER_EVERY = 6
PATIENCE_SECONDS = 120


class Load:
    """Starts JobSets and grows RayClusters. Nothing that it asks for removes a pod."""

    def __init__(self, cluster):
        self.cluster, self.jobsets, self.sizes, self.pods_seen = cluster, [], {}, set()
        self.steps = 0

    def begin(self):
        brief = {"metadata": {"annotations": {"trimtab/run-seconds": "0.5"}}}
        self._job = merged(replicated("w"), {"template": {"spec": {"template": brief}}})
        endless = {"metadata": {"annotations": {"trimtab/run-seconds": "3600"}}}
        job = merged(replicated("w", 2), {"template": {"spec": {"template": endless}}})
        insist(self.cluster.create, jobset("endless", job))

    def step(self):
        name = f"brief{self.steps}"
        insist(self.cluster.create, jobset(name, self._job))
        self.jobsets.append(name)
        if self.steps % NEW_CLUSTER_EVERY == 0:
            # Under Recreate, a spec hash that one version misread would replace every pod.
            name, strategy = f"ray{self.steps}", {"type": "Recreate"}
            insist(
                self.cluster.create, ray_cluster(workers(1), name=name, upgradeStrategy=strategy)
            )
            self.sizes[name] = 1
        else:
            name = min(self.sizes, key=self.sizes.get) if self.steps % 2 else "ray0"
            grown = {"spec": {"workerGroupSpecs": [workers(self.sizes[name] + 1)]}}
            insist(self.cluster.patch, RayCluster, name, grown)
            self.sizes[name] += 1
        self.pods_seen |= set(map(uid, self.cluster.list(Pod)))
        self.steps += 1

    @contextmanager
    def running(self):
        over = threading.Event()

        def keep_stepping():
            while not over.wait(STEP_SECONDS):
                self.step()

        with ThreadPoolExecutor(1) as pool:
            self._stepping = pool.submit(keep_stepping)
            try:
                yield
            finally:
                over.set()
        self._stepping.result()

    def await_steps(self, count):
        wanted = self.steps + count
        eventually(lambda: self._stepping.done() or self.steps >= wanted, 2 * PATIENCE_SECONDS)
        if self._stepping.done():
            self._stepping.result()

    def await_served(self):
        """All that was asked for until now. Returns the latest JobSet, which has completed."""
        jobsets, sizes = list(self.jobsets), dict(self.sizes)

        def is_served():
            done = self._statuses(JobSet, "terminalState")
            assert [each for each in jobsets if done[each] != "Completed"] == []
            ready = self._statuses(RayCluster, "readyWorkerReplicas")
            assert [each for each in sizes if (ready[each] or 0) < sizes[each]] == []
            return True

        eventually(is_served, PATIENCE_SECONDS)
        return jobsets[-1]

    def _statuses(self, kind, field):
        return {name_of(e): e.get("status", {}).get(field) for e in self.cluster.list(kind)}


def workers(count):
    return group(replicas=count, maxReplicas=1000)


def insist(action, *arguments):
    """Admission refuses some writes between `install` and the start of its version's server."""

    def attempt():
        with suppress(AlreadyExists):
            action(*arguments)
        return True

    eventually(attempt, PATIENCE_SECONDS)


class Deployment:
    """One version's processes. They have a proxy of their own, which tells whose a write is."""

    def __init__(self, stage, name, python_path=""):
        self.name, self._stage, self._fleet = name, stage, stage.fleet
        (folder := stage.directory / name).mkdir()
        self.proxy = stage.enter_context(closing(FleetProxy(stage.plane.api.transport, folder)))
        self._env = {"KUBECONFIG": str(self.proxy.kubeconfig), "PYTHONPATH": python_path}
        self._metrics, self.port = f"127.0.0.1:{free_port()}", free_port()

    def trimtab(self, *words):
        env = self._fleet.roles.env | self._env | {"KUBECONFIG": str(self._stage.plane.kubeconfig)}
        command = [sys.executable, "-P", "-m", "trimtab", *words]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self):
        self._remove_other_webhooks(applied=self.trimtab("install", "--no-roles"))
        own = {
            "webhook": {"TRIMTAB_WEBHOOK__PORT": str(self.port)},
            "watch": {"TRIMTAB_METRICS__ADDRESS": self._metrics},
        }
        roles = self._fleet.roles
        self.processes = [roles.start(role, env=self._env | own.get(role, {})) for role in ROLES]
        roles.await_ready(*self.processes)
        self._stage.webhook_service.primary = self

    def _remove_other_webhooks(self, applied):
        """A step of the rollback. The release leaves our Ray hooks, and cannot answer them."""
        api = self._stage.plane.api
        for kind in CONFIGURATION_KINDS:
            for name in map(name_of, api.list(kind)):
                if f"{kind.name.lower()}/{name} applied" not in applied:
                    print(f"{self.name}: deleting {kind.name} {name}")
                    api.delete(kind, Key("", name))

    def replace(self, old, load):
        """As Deployments do: the new are ready before the old are told to stop."""
        self.start()
        # The webhook server first: the API server keeps its connection to that, and the load would
        # be refused for as long as it lacks a new hook.
        for process in old.processes:
            assert process.exit_status is None, process.last_words()
            process.signal(signal.SIGTERM)
            load.await_steps(3 if process.role == "webhook" else 1)
        eventually(lambda: all(each.exit_status is not None for each in old.processes))
        load.await_steps(2)

    def history(self, name):
        """The passes that wrote. What they wrote is sealed, so it shows that the key still fits."""
        where = ("-n", self._stage.cluster.namespace)
        answer = json.loads(self.trimtab("explain", f"jobset/{name}", *where, "-o", "json"))
        (account,) = answer["controllers"]
        fields = ("at", "worker", "cause", "result", "writes")
        passes = (each for each in account["reconciles"] if each["write_count"])
        return {each["id"]: {field: each[field] for field in fields} for each in passes}

    def counters(self):
        page = web.get(f"http://{self._metrics}/metrics").data.decode()
        return Counter(
            {
                (sample.name, *sorted(sample.labels.items())): sample.value
                for family in text_string_to_metric_families(page)
                for sample in family.samples
                if sample.name in COUNTERS
            }
        )

    def writes(self):
        ours = f"/namespaces/{self._stage.cluster.namespace}/"
        return [r for r in self.proxy.writes() if ours in r.path and "dryRun" not in r.path]


class Stage(ExitStack):
    def start(self, directory):
        self.directory = directory
        self.plane = self.enter_context(running_control_plane(directory))
        self.cluster = Cluster.in_new_namespace(self.plane.api)
        nobody = SimpleNamespace(port=free_port())
        self.webhook_service = self.enter_context(listening(Forward, primary=nobody))
        fleet = Fleet(
            self.plane,
            directory,
            controllers=CONTROLLERS,
            config={"lease": "3s"},
            env={"TRIMTAB_WEBHOOK__URL": f"https://{self.webhook_service.address}"},
        )
        self.callback(show_logs, fleet)
        self.fleet = self.enter_context(fleet)
        # The harness is of the working tree, and has left its mark. The release must come first.
        fleet.store.redis.flushall()


def hand_over(old, new, load, histories):
    """Adds a JobSet that `old` has served to `histories`. `new` must be able to read them all."""
    name = load.await_served()
    completed = ("jobset_completed_total", ("jobset_name", name))
    counters = eventually(lambda: (c := old.counters()) and completed in {k[:2] for k in c} and c)
    histories[name] = old.history(name)
    assert histories[name]
    assert all(each["writes"] for each in histories[name].values())

    new.replace(old, load)
    if new.name == "upgraded":
        new.trimtab("approve", "--all", "--yes")
    load.await_served()

    for name, passes in histories.items():
        now = new.history(name)
        assert {id: now.get(id) for id in passes} == passes
    assert counters - new.counters() == {}


@pytest.mark.slow
@pytest.mark.server
@pytest.mark.timeout(900)
def test_the_release_is_upgraded_under_load_and_rolled_back(tmp_path):
    release = export_release(tmp_path)
    with Stage() as stage:
        stage.start(tmp_path)
        cluster, load, histories = stage.cluster, Load(stage.cluster), {}
        first, upgraded, rolled_back = deployments = [
            Deployment(stage, "released", release),
            Deployment(stage, "upgraded"),
            Deployment(stage, "rolled back", release),
        ]
        assert "approve" not in first.trimtab("--help"), "this is not the release's code"
        first.start()
        load.begin()
        with load.running():
            load.await_steps(3)
            hand_over(first, upgraded, load, histories)
            hand_over(upgraded, rolled_back, load, histories)
        load.await_served()

        pods = cluster.list(Pod)
        assert load.pods_seen <= set(map(uid, pods))
        assert not [name_of(each) for each in pods if "deletionTimestamp" in each["metadata"]]
        assert len(pods) == 2 + len(load.jobsets) + len(load.sizes) + sum(load.sizes.values())
        assert len(cluster.list(Job)) == 1 + len(load.jobsets)
        assert cluster.get(JobSet, "endless")["status"]["replicatedJobsStatus"][0]["ready"] == 1

        writes = sorted((request, each.name) for each in deployments for request in each.writes())
        assert [request for request, _ in writes if request.method == "DELETE"] == []
        for controller in CONTROLLERS:
            writers = (name for request, name in writes if request.agent == f"trimtab/{controller}")
            turns = [name for name, _ in groupby(writers)]
            assert turns == [each.name for each in deployments], controller
        assert [each.exit_status for each in rolled_back.processes] == [None] * len(ROLES)
        assert "Traceback" not in "".join(map(stage.fleet.log, set(ROLES)))
