"""The real Kueue queues, admits, preempts and readmits what Trimtab runs."""

from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from tests.jobset import manifests as jobsets
from tests.jobset.driver import Driver
from tests.ray import manifests
from tests.ray.driver import name_of, uids
from tests.ray.endings import SIDECAR, exited, set_sidecar
from tests.ray.fleets import ray_fleet, world_in
from tests.upstream.kueue import GROUP, ClusterQueue, Workload, kueue
from tests.upstream.operators import binary
from trimtab import AlreadyExists, ApiError, Pod, merged
from trimtab.controllers.ray import RayCluster
from trimtab.sandbox.node import node_manifest
from trimtab.testing import Cluster, eventually
from trimtab.testing.plugin import running_control_plane

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

QUEUES = Path(__file__).parents[2] / "examples" / "kueue.yaml"
POOL, QUOTA = "example.com/pool", "4"
ONE_CPU = {"containers": manifests.template()["spec"]["containers"]}


@pytest.fixture(
    scope="module", params=["ours", pytest.param("upstream", marks=manifests.needs_upstream)]
)
def fleet(request, tmp_path_factory):
    binary("KUEUE")
    folder, crds = tmp_path_factory.mktemp("kueue"), []
    if request.param == "upstream":
        crds = [jobsets.upstream_crd(), *manifests.upstream_crds()]
    with (
        running_control_plane(folder) as plane,
        ray_fleet(plane, folder, crds, beside=["jobset"]) as fleet,
        kueue(plane, folder),
    ):
        for pool in ("reserved", "spot"):
            Cluster(plane.api, "").create(node_manifest(pool, {POOL: pool}))
        fleet.api = plane.api
        yield fleet


class Queue:
    """The manual's queue, for one namespace. A flavor has room for one subject, or for none."""

    def __init__(self, cluster):
        self._cluster, self._name = cluster, cluster.namespace
        for each in yaml.safe_load_all(QUEUES.read_text()):
            if each["kind"] == "ClusterQueue":
                self._groups, each["metadata"]["name"] = each["spec"]["resourceGroups"], self._name
            elif each["kind"] == "LocalQueue":
                each["spec"]["clusterQueue"] = self._name
            with suppress(AlreadyExists):
                cluster.create(each)
        self.open()

    def open(self, *flavors):
        for flavor in self._groups[0]["flavors"]:
            cpu = next(each for each in flavor["resources"] if each["name"] == "cpu")
            cpu["nominalQuota"] = QUOTA if flavor["name"] in flavors else "0"
        self._cluster.patch(ClusterQueue, self._name, {"spec": {"resourceGroups": self._groups}})

    def enter(self, manifest, **labels):
        named = {f"{GROUP}/{name.replace('_', '-')}": value for name, value in labels.items()}
        return merged(manifest, {"metadata": {"labels": {f"{GROUP}/queue-name": "team"} | named}})

    def await_workload(self, owner, type, status="True", reason=None):
        def found():
            workloads = self._cluster.list(Workload)
            by_owner = {each["metadata"]["ownerReferences"][0]["name"]: each for each in workloads}
            condition = {each["type"]: each for each in by_owner[owner]["status"]["conditions"]}[
                type
            ]
            assert condition["status"] == status, condition
            assert reason in (None, condition["reason"]), condition
            return True

        eventually(found)

    def await_usage(self, admitted):
        def status():
            return self._cluster.get(ClusterQueue, self._name)["status"]

        eventually(lambda: status()["admittedWorkloads"] == admitted)


class QueuedJobSet:
    pods = 3

    def __init__(self, run, queue):
        parts = (jobsets.replicated(name, n, pod=ONE_CPU) for name, n in (("a", 1), ("b", 2)))
        self._js = Driver(run.cluster, queue.enter(jobsets.jobset("subject", *parts)))

    def await_suspended(self):
        self._js.await_condition("Suspended", "SuspendedJobs")

    def await_running(self):
        self._js.await_condition("Suspended", "ResumeJobs", "False")

    def complete(self, queue):
        for name in "ab":
            self._js.complete(name)
        self._js.await_condition("Completed", "AllJobsCompleted")
        assert self._js.status["restarts"] == 0
        queue.await_workload("subject", "Finished", reason="Succeeded")


def ray_spec():
    empty = {"rayStartParams": {}}
    return manifests.cluster_spec(manifests.group(**empty), headGroupSpec=empty)


class QueuedRayJob:
    pods, mode = 3, {}

    def __init__(self, run, queue):
        manifest = manifests.ray_job(
            "subject", rayClusterSpec=ray_spec(), shutdownAfterJobFinishes=True, **self.mode
        )
        self._job, self._cluster = run(queue.enter(manifest)), run.cluster

    def await_suspended(self):
        self._job.await_state("Suspended")
        assert self._cluster.list(RayCluster) == []

    def await_running(self):
        self._job.report("RUNNING")
        self._job.await_state("Running", jobStatus="RUNNING")

    def end_submitter(self):
        self._job.end_submitter()

    def complete(self, queue):
        self._job.report("SUCCEEDED")
        self.end_submitter()
        self._job.await_state("Complete", succeeded=1, failed=0)
        queue.await_workload("subject", "Finished", reason="Succeeded")
        eventually(lambda: not self._cluster.list(RayCluster))


class QueuedSidecarJob(QueuedRayJob):
    pods, mode = 2, SIDECAR

    def end_submitter(self):
        set_sidecar(self._job.ray, exited(0))


class QueuedRayCluster:
    pods = 2

    def __init__(self, run, queue):
        self._ray, self._cluster = (
            run(queue.enter(manifests.ray_cluster(name="subject") | {"spec": ray_spec()})),
            run.cluster,
        )

    def await_suspended(self):
        eventually(lambda: self._ray.status["state"] == "suspended")

    def await_running(self):
        self._ray.await_ready(1)

    def complete(self, queue):
        """A cluster has no end but its deletion."""
        self._ray.delete()
        self._ray.await_gone()


def await_pods(cluster, count, node=None):
    """The subject's, and no others of it."""

    def running():
        pods = [each for each in cluster.list(Pod) if name_of(each).startswith("subject")]
        seen = [(each["status"]["phase"], each["spec"].get("nodeName")) for each in pods]
        assert seen == [("Running", node)] * count
        assert all(each["spec"]["nodeSelector"] == {POOL: node} for each in pods)
        return [pods]

    return eventually(running)[0]


@pytest.mark.parametrize("kind", [QueuedJobSet, QueuedRayJob, QueuedSidecarJob, QueuedRayCluster])
def test_queued_admitted_preempted_readmitted_elsewhere_and_completed(fleet, kind):
    cluster = Cluster.in_new_namespace(fleet.api)
    with world_in(fleet, cluster) as run:
        queue = Queue(cluster)
        subject = kind(run, queue)
        queue.await_workload("subject", "QuotaReserved", "False")
        subject.await_suspended()
        await_pods(cluster, 0)

        queue.open("reserved")
        subject.await_running()
        queue.await_workload("subject", "PodsReady")
        first = await_pods(cluster, kind.pods, "reserved")

        urgent = jobsets.jobset("urgent", jobsets.replicated("all", int(QUOTA), pod=ONE_CPU))
        rival = Driver(cluster, queue.enter(urgent, priority_class="urgent"))
        queue.await_workload("subject", "Evicted", reason="Preempted")
        subject.await_suspended()
        await_pods(cluster, 0)
        queue.await_workload("urgent", "PodsReady")

        queue.open("reserved", "spot")
        subject.await_running()
        assert uids(await_pods(cluster, kind.pods, "spot")).isdisjoint(uids(first))
        queue.await_usage(2)

        subject.complete(queue)
        queue.await_usage(1)
        rival.complete("all")
        queue.await_usage(0)
        assert cluster.events("HotLoop") == []


def test_kueue_needs_each_group_to_have_start_parameters_as_the_manual_says(fleet):
    cluster = Cluster.in_new_namespace(fleet.api)
    with pytest.raises(ApiError, match='rayStartParams: Invalid value: "null"'):
        cluster.create(Queue(cluster).enter(manifests.ray_cluster()))
