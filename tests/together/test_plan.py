"""A plan changes nothing, by the API server's audit log and by the systems outside it."""

import pytest
from flyteidl2.core.execution_pb2 import TaskExecution

from tests.codeflare import manifests as codeflare
from tests.eno import manifests as eno
from tests.flyte import manifests as flyte
from tests.flyte.driver import Driver
from tests.jobset import manifests as jobset
from tests.jobset.driver import script_pods
from tests.plan.support import plan_of, reader, writes_in
from tests.ray import manifests as ray
from tests.together.conftest import CONTROLLERS
from trimtab import ConfigMap, Job, Pod
from trimtab.controllers.codeflare import AppWrapper
from trimtab.controllers.eno import Composition
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.jobset import JobSet
from trimtab.controllers.ray import RayCluster
from trimtab.testing import eventually

pytestmark = pytest.mark.slow

CACHED = {"discoverable": True, "cacheSerializable": True, "discoveryVersion": "1"}


def outside(world):
    changes_in_ocm = [call for call in world.ocm.calls if call[0] != "GET" and call[1] != "/token"]
    return (
        len(world.events.received),
        repr(vars(world.cache)),
        len(world.connector.created),
        len(world.connector.deleted),
        changes_in_ocm,
        sorted(world.store.root.rglob("*")),
    )


@pytest.fixture
def plan(world, cluster, tmp_path):
    """Plans twice. With an administrator's credentials, only Trimtab itself can hold back."""
    accounts = reader(world.plane, cluster, tmp_path), world.plane.kubeconfig

    def plan():
        before, seen = outside(world), len(world.audit.entries())
        restricted, free = (plan_of(each, *world.options) for each in accounts)
        requests = [e for e in world.audit.entries()[seen:] if e.agent.startswith("trimtab/")]
        assert {each.verb for each in requests} == {"list"}
        assert outside(world) == before
        assert (restricted["errors"], restricted["missing_permissions"]) == ([], [])
        assert (restricted["crds"], restricted["summary"]) == ([], free["summary"])
        return restricted

    return plan


def calls_in(plan):
    return {(each["reconciling"]["name"], each["action"]) for each in plan["calls"]}


def stop_working(fleet):
    for name in fleet.setup.controllers:
        fleet.await_idle(name)
    for process in (*fleet.processes("worker"), *fleet.processes("watch")):
        process.kill()


def test_five_controllers_are_planned_when_new_at_rest_and_adrift(world, cluster, plan):
    script_pods(cluster, run_seconds="3600")
    cluster.create(jobset.jobset("set", jobset.replicated("main")))
    cluster.create(ray.ray_cluster(authOptions={"mode": "token"}))
    cluster.create(eno.synthesizer("s", eno.prints(eno.config_map("made", cluster.namespace))))
    cluster.create(eno.composition("composed", "s"))
    cluster.create(codeflare.wrapper("wrapped", codeflare.item(codeflare.job("batch"))))
    cluster.create(codeflare.ordering("large", "m5.large", 1, cpu=5000))
    tasks = {"pod": flyte.template(metadata=CACHED), "job": flyte.template(type="batch")}
    actions = [
        Driver(cluster, world.store, flyte.action(task, name, base=world.store.top))
        for name, task in tasks.items()
    ]

    new = plan()
    assert {write["controller"].partition("-")[0] for write in new["writes"]} == {*CONTROLLERS}
    assert {("create", "Secret", ray.C), ("create", "Pod", "r1-pod-0")} <= {*writes_in(new)}
    assert calls_in(new) == {
        ("r1-pod", "reserve the cache key"),
        ("r1-pod", "tell the events service of phase PhaseQueued"),
        ("r1-job", "create a job in defaultConnector"),
        ("r1-job", "tell the events service of phase PhaseQueued"),
    }

    world.fleet.start("watch", "worker")
    for action in actions:
        action.await_reason("Executing")
    eventually(lambda: cluster.get(JobSet, "set")["status"]["replicatedJobsStatus"][0]["ready"])
    eventually(lambda: cluster.get(RayCluster, ray.C)["status"]["state"] == "ready")
    eventually(lambda: cluster.get(AppWrapper, "wrapped")["status"]["running"])
    eventually(lambda: cluster.get(Composition, "composed")["status"]["currentSynthesis"]["ready"])
    eventually(lambda: world.ocm.pools)
    eventually(lambda: plan_of(world.plane.kubeconfig, *world.options)["status"] == 0)
    stop_working(world.fleet)
    at_rest = plan()
    assert (at_rest["status"], at_rest["warnings"]) == (0, [])

    cluster.delete(Job, cluster.names(Job, "jobset.sigs.k8s.io/jobset-name")[0])
    none = [ray.group(replicas=0, minReplicas=0)]
    cluster.patch(RayCluster, ray.C, {"spec": {"workerGroupSpecs": none}})
    cluster.patch(ConfigMap, "made", {"data": {"k": "drifted"}})
    cluster.delete(TaskAction, "r1-pod")
    world.connector.job.phase = TaskExecution.SUCCEEDED
    (pool,) = world.ocm.pools
    cluster.delete(AppWrapper, "large")

    adrift = plan()
    (worker,) = cluster.names(Pod, "ray.io/node-type=worker")
    deleted = {each[1:] for each in writes_in(adrift) if each[0] == "delete"}
    assert deleted == {("Pod", worker), ("Pod", "r1-pod-0")}
    assert {("create", "Job"), ("update", "AppWrapper")} <= {e[:2] for e in writes_in(adrift)}
    (repair,) = [each["diff"] for each in adrift["writes"] if each["object"]["name"] == "made"]
    assert repair == " data:\n-  k: drifted\n+  k: v"
    assert calls_in(adrift) >= {
        ("scale", f"DELETE /clusters/c1/machine_pools/{pool} in OCM"),
        ("r1-pod", "release the cache reservation"),
        ("r1-pod", "tell the events service of phase PhaseAborted"),
        ("r1-job", "tell the events service of phase PhaseSuccess"),
    }
