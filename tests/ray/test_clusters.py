"""RayClusters from end to end."""

import base64
import re

import pytest

from tests.jobset.driver import script_pods
from tests.ray.driver import HOLD, RELEASE, label, name_of, uids, variables
from tests.ray.manifests import C, annotated, head_of, ray_cluster, ray_job, workers_of
from trimtab import ConfigMap, Job, Pod, Secret, Service, ServiceAccount, View, merged
from trimtab.controllers.ray import RayCluster
from trimtab.kinds import Ingress, Role, RoleBinding
from trimtab.testing import eventually

pytestmark = pytest.mark.slow
FAULT_TOLERANT = {"spec": {"gcsFaultToleranceOptions": {"redisAddress": "redis.invalid:6379"}}}
NO_CONTAINER = {"headGroupSpec": {"template": {"spec": {"containers": []}}}}


class ResourceQuota(View, version="v1"):
    pass


def writes(run, method="", path=""):
    mine = f"/namespaces/{run.cluster.namespace}/{path}"
    return [w for w in run.fleet.proxy.writes() if mine in w.path and method in ("", w.method)]


def deleted(run):
    """By name, since a deletion is refused and sent again if the pod has just changed."""
    return {write.path.rpartition("/")[2] for write in writes(run, "DELETE")}


def limit(cluster, hard):
    cluster.create(ResourceQuota(metadata={"name": "limit"}, spec={"hard": hard}).to_json())
    eventually(lambda: cluster.get(ResourceQuota, "limit")["status"]["used"])


def test_a_cluster_becomes_ready_and_then_rests(run, base, cluster):
    ray = run(base)
    status, head, (worker,) = ray.await_ready(1), ray.head(), ray.await_workers(1)
    assert re.fullmatch(f"{C}-head-[a-z0-9]{{5}}", name_of(head))
    assert re.fullmatch(f"{C}-workergroup-worker-[a-z0-9]{{5}}", name_of(worker))
    service = cluster.get(Service, f"{C}-head-svc")["spec"]
    assert (service["clusterIP"], service["publishNotReadyAddresses"]) == ("None", True)
    assert [port["port"] for port in service["ports"]] == [10001, 8265, 6379, 8080]
    assert service["selector"].items() <= head["metadata"]["labels"].items()

    assert head["spec"]["containers"][0]["args"][0].endswith(
        "ray start --head  --block  --dashboard-agent-listen-port=52365  --dashboard-host=0.0.0.0 "
        " --memory=5368709120  --metrics-export-port=8080  --num-cpus=1 "
    )
    memory = {"name": "shared-mem", "emptyDir": {"medium": "Memory", "sizeLimit": "5Gi"}}
    assert memory in head["spec"]["volumes"]
    address = f"--address={C}-head-svc.{cluster.namespace}.svc.cluster.local:6379"
    assert address in worker["spec"]["containers"][0]["args"][0]
    assert [each["name"] for each in worker["spec"]["initContainers"]] == ["wait-gcs-ready"]
    assert label(worker, "worker-group-replica-index") == "0"

    assert [status[f"{which}WorkerReplicas"] for which in ("desired", "min", "max")] == [1, 1, 5]
    assert (status["desiredCPU"], status["desiredMemory"]) == ("2", "6Gi")
    assert status["head"]["serviceIP"] == status["head"]["podIP"] == head["status"]["podIP"]
    assert status["endpoints"]["dashboard"] == "8265"
    assert {c["type"]: c["status"] for c in status["conditions"]} == {
        "HeadPodReady": "True",
        "RayClusterProvisioned": "True",
        "RayClusterSuspended": "False",
        "RayClusterSuspending": "False",
    }
    for reason in ("CreatedService", "CreatedHeadPod", "CreatedWorkerPod"):
        assert ray.await_event(reason)["type"] == "Normal"
    ray.settle()
    before = writes(run)
    ray.settle()
    assert writes(run) == before


def test_replicas_are_clamped_and_never_exceeded(run, base):
    ray = run(base)
    ray.scale(9)
    ray.await_ready(5)
    assert len(writes(run, "POST", "pods")) == 6
    ray.scale(0)
    ray.await_workers(1)


def test_only_the_listed_worker_goes(run, base, cluster):
    workers_of(base["spec"])["replicas"] = 3
    ray = run(base)
    workers = sorted(ray.await_workers(3), key=lambda p: label(p, "worker-group-replica-index"))
    listed = [name_of(workers[0]), name_of(ray.head()), "never-there"]
    ray.scale(2, deleting=listed)
    assert uids(ray.await_workers(2)) == uids(workers[1:])
    assert deleted(run) == {name_of(workers[0])}
    assert workers_of(ray.get()["spec"])["scaleStrategy"]["workersToDelete"] == listed


def test_under_the_autoscaler_a_surplus_stays(run, base, cluster):
    base["spec"]["enableInTreeAutoscaling"] = True
    workers_of(base["spec"])["replicas"] = 3
    ray = run(base)
    workers = ray.await_workers(3)
    ray.scale(1)
    eventually(lambda: ray.status["desiredWorkerReplicas"] == 1)
    assert uids(ray.await_workers(3)) == uids(workers)
    assert ray.head()["spec"]["containers"][1]["name"] == "autoscaler"
    assert ray.head()["spec"]["serviceAccountName"] == C
    assert all(cluster.exists(kind, C) for kind in (ServiceAccount, Role, RoleBinding))


def test_the_autoscaler_waits_for_the_users_account(run, base, cluster):
    head = {"template": {"spec": {"serviceAccountName": "mine"}}}
    ray = run(merged(base, {"spec": {"enableInTreeAutoscaling": True, "headGroupSpec": head}}))
    assert ray.await_event("AutoscalerServiceAccountNotFound")["type"] == "Warning"
    assert ray.pods() == []
    cluster.create(ServiceAccount(metadata={"name": "mine"}).to_json())
    ray.await_ready()
    assert cluster.get(RoleBinding, C)["subjects"][0]["name"] == "mine"
    assert not cluster.exists(ServiceAccount, C)


def test_flags_and_status_follow_limits_alone(run, base):
    head_of(base["spec"])["resources"] = {"limits": {"cpu": "500m", "nvidia.com/gpu": 2}}
    base["spec"]["headGroupSpec"]["rayStartParams"] = {"include-dashboard": "false"}
    ray = run(base)
    flags = ray.head()["spec"]["containers"][0]["args"][0].split()
    assert {"--num-cpus=1", "--num-gpus=2", "--include-dashboard=false"} <= set(flags)
    eventually(lambda: (ray.status["desiredCPU"], ray.status["desiredGPU"]) == ("1500m", "2"))


def test_a_pod_whose_ray_exits_is_replaced_only_under_never(run, base):
    workers_of(base["spec"])["template"]["spec"]["restartPolicy"] = "Never"
    ray = run(base)
    ray.await_ready()
    head, workers = ray.head(), ray.pods("worker")
    ray.crash_ray(head)
    ray.crash_ray(workers[0])
    ray.await_workers(1, without=workers)
    ray.settle()
    assert uids(ray.pods("head")) == uids([head])
    assert deleted(run) == {name_of(workers[0])}


def test_an_evicted_head_is_replaced(run, base):
    ray = run(base)
    ray.await_ready()
    head = ray.head()
    assert head["spec"]["restartPolicy"] == "Always"
    ray.set_pod_status(head, {"phase": "Failed", "reason": "Evicted"})
    ray.await_new_head(head)
    ray.await_event("DeletedHeadPod")


def test_two_heads_are_reported_and_neither_is_deleted(run, base, cluster):
    ray = run(base)
    ray.await_ready()
    alike = {field: ray.head()["metadata"][field] for field in ("labels", "ownerReferences")}
    metadata = {"name": "rival", **alike}
    cluster.create(Pod(metadata=metadata, spec={"containers": [head_of(base["spec"])]}).to_json())
    assert "rival" in ray.await_event("SeveralHeadPods")["note"]
    assert writes(run, "DELETE") == []


def test_a_multi_host_replica_is_replaced_whole(run, base, cluster):
    workers_of(base["spec"]).update(replicas=2, numOfHosts=3)
    ray = run(base)
    ray.await_ready(6)
    assert cluster.get(Service, f"{C}-headless")["spec"]["clusterIP"] == "None"
    workers = ray.pods("worker")
    broken = label(workers[0], "worker-group-replica-name")
    doomed = [pod for pod in workers if label(pod, "worker-group-replica-name") == broken]
    assert sorted(label(pod, "replica-host-index") for pod in doomed) == ["0", "1", "2"]
    cluster.delete(Pod, name_of(workers[0]))
    assert uids(workers) - uids(doomed) < uids(ray.await_workers(6, without=doomed))


def test_four_hosts_reach_ready(run, base):
    workers_of(base["spec"])["numOfHosts"] = 4
    assert run(base).await_ready(4)["desiredWorkerReplicas"] == 4


def test_no_hosts_means_one(run, base):
    ray = run(base)
    workers = ray.await_workers(1)
    ray.edit(lambda spec: workers_of(spec).update(numOfHosts=0))
    ray.settle()
    assert uids(ray.await_workers(1)) == uids(workers)


def test_slow_termination_causes_one_deletion(run, base, cluster):
    workers_of(base["spec"]).update(replicas=10, maxReplicas=10)
    ray = run(base)
    ray.await_ready(10)
    for pod in ray.pods("worker"):
        cluster.patch(Pod, name_of(pod), HOLD)
    ray.settle()
    ray.scale(9)
    ray.await_event("DeletedWorkerPod")
    ray.settle()
    for pod in ray.pods("worker"):
        cluster.patch(Pod, name_of(pod), RELEASE)
    ray.await_workers(9)
    assert (len(writes(run, "DELETE")), len(writes(run, "POST", "pods"))) == (1, 11)


def test_suspension_takes_the_pods_and_leaves_the_service(run, base, cluster):
    ray = run(base)
    ray.await_ready()
    before = ray.pods()
    ray.patch(suspend=True)
    ray.await_condition("RayClusterSuspended", "True")
    assert (ray.pods(), ray.status["state"]) == ([], "suspended")
    assert ray.condition("RayClusterProvisioned")["status"] == "False"
    assert cluster.exists(Service, f"{C}-head-svc")
    ray.patch(suspend=False)
    assert set(ray.await_ready()["stateTransitionTimes"]) == {"ready", "suspended"}
    assert len(uids(ray.pods()) - uids(before)) == 2


def test_a_suspension_that_is_undone_midway_finishes_first(run, base, cluster):
    ray = run(base)
    ray.await_ready()
    head, workers = ray.head(), ray.pods("worker")
    cluster.patch(Pod, name_of(head), HOLD)
    ray.patch(suspend=True)
    ray.await_workers(0)
    ray.patch(suspend=False)
    ray.settle()
    assert ray.condition("RayClusterSuspending")["status"] == "True"
    assert ray.pods("worker") == []
    cluster.patch(Pod, name_of(head), RELEASE)
    ray.await_new_head(head)
    ray.await_workers(1, without=workers)
    ray.await_condition("RayClusterProvisioned", "True")


def test_a_new_image_replaces_pods_only_under_recreate(run, base):
    ray = run(base)
    ray.await_ready()
    head, workers = ray.head(), ray.pods("worker")
    ray.edit(lambda spec: head_of(spec).update(image="example.invalid/new"))
    ray.settle()
    assert writes(run, "DELETE") == []
    ray.patch(upgradeStrategy={"type": "Recreate"})
    assert ray.await_new_head(head)["spec"]["containers"][0]["image"] == "example.invalid/new"
    ray.await_workers(1, without=workers)


def test_a_head_that_another_operator_stamped_is_kept(run, base, cluster):
    ray = run(merged(base, {"spec": {"upgradeStrategy": {"type": "Recreate"}}}))
    ray.await_ready()
    head = ray.head()
    theirs = {"ray.io/kuberay-version": "v1.5.0", "ray.io/upgrade-strategy-recreate-hash": "X"}
    cluster.patch(Pod, name_of(head), {"metadata": {"annotations": theirs}})
    eventually(lambda: ray.head()["metadata"]["annotations"] == head["metadata"]["annotations"])
    assert writes(run, "DELETE") == []


@pytest.mark.parametrize("propagation", ["Background", "Foreground"])
def test_redis_is_cleaned_once_the_head_is_gone(run, base, cluster, propagation):
    ray = run(merged(base, FAULT_TOLERANT))
    ray.await_ready()
    head, uid = ray.head(), ray.get()["metadata"]["uid"]
    cluster.patch(Pod, name_of(head), HOLD)
    ray.delete(propagation)
    ray.await_workers(0)
    ray.settle()
    assert cluster.list(Job) == []
    cluster.patch(Pod, name_of(head), RELEASE)

    (pod,) = eventually(lambda: cluster.list(Pod, "ray.io/node-type=redis-cleanup"))
    assert cluster.names(Job) == [f"{C}-redis-cleanup"]
    assert variables(pod["spec"]["containers"][0])["RAY_external_storage_namespace"] == uid
    failing = {"trimtab/run-seconds": "0", "trimtab/exit-code": "1"}
    cluster.patch(Pod, name_of(pod), {"metadata": {"annotations": failing}})
    ray.await_gone()
    assert cluster.events("ForceDeletedStuckCluster") == []


@pytest.mark.parametrize("suspended", [False, True])
def test_redis_is_cleaned_after_an_invalid_edit(run, cluster, suspended):
    ray = run(merged(ray_cluster(), FAULT_TOLERANT))
    ray.await_ready()
    uid = ray.get()["metadata"]["uid"]
    ray.patch(**NO_CONTAINER, gcsFaultToleranceOptions={"redisAddress": "typo.invalid"})
    ray.await_event("InvalidRayClusterSpec")
    if suspended:
        ray.patch(suspend=True)
        eventually(lambda: not ray.pods())
    ray.delete()
    (pod,) = eventually(lambda: cluster.list(Pod, "ray.io/node-type=redis-cleanup"))
    found = variables(pod["spec"]["containers"][0])
    assert found["RAY_REDIS_ADDRESS"] == "redis.invalid:6379"
    assert found["RAY_external_storage_namespace"] == uid
    cluster.patch(Pod, name_of(pod), {"metadata": {"annotations": {"trimtab/run-seconds": "0"}}})
    ray.await_gone()


def test_redis_is_cleaned_after_an_invalid_edit_of_a_cluster_with_no_head(run, cluster):
    ray = run(merged(ray_cluster(suspend=True), FAULT_TOLERANT))
    ray.await_condition("RayClusterSuspended", "True")
    ray.edit(lambda spec: workers_of(spec).update(minReplicas=6))
    ray.delete()
    eventually(lambda: cluster.names(Job) == [f"{C}-redis-cleanup"])


def test_a_clean_up_that_hangs_is_given_up(run, base):
    ray = run(annotated(merged(base, FAULT_TOLERANT), {"ray.io/gcs-ft-deletion-timeout": "2"}))
    ray.await_ready()
    ray.delete()
    ray.await_gone()
    assert ray.await_event("ForceDeletedStuckCluster")["type"] == "Warning"


def test_the_ingress_follows_the_cluster(run, base, cluster):
    base["spec"]["headGroupSpec"]["enableIngress"] = True
    ray = run(annotated(base, {"kubernetes.io/ingress.class": "alb"}))
    spec = eventually(lambda: cluster.get(Ingress, f"{C}-head-ingress"))["spec"]
    assert spec["ingressClassName"] == "alb"
    backend = spec["rules"][0]["http"]["paths"][0]["backend"]["service"]
    assert backend == {"name": f"{C}-head-svc", "port": {"number": 8265}}
    ray.await_ready()
    ray.patch(headGroupSpec={"ingressOptions": {"host": "ray.example"}})
    ray.await_event("UpdatedIngress")
    assert cluster.get(Ingress, f"{C}-head-ingress")["spec"]["rules"][0]["host"] == "ray.example"


def test_an_invalid_cluster_gets_an_event_and_no_children(run, base, cluster):
    long = run(merged(base, {"metadata": {"name": "a" * 54}}))
    assert "at most 53" in long.await_event("InvalidRayClusterMetadata")["note"]
    workers_of(base["spec"])["minReplicas"] = 6
    ray = run(base)
    assert "workerGroupSpecs[0].minReplicas" in ray.await_event("InvalidRayClusterSpec")["note"]
    assert (cluster.list(Pod), cluster.list(Service)) == ([], [])
    ray.edit(lambda spec: workers_of(spec).update(minReplicas=1))
    ray.await_ready()


def test_a_quota_shows_as_a_replica_failure_until_lifted(run, base, cluster):
    limit(cluster, {"pods": "1"})
    ray = run(base)
    assert (
        "quota" in ray.await_condition("ReplicaFailure", "True", "FailedCreateWorkerPod")["message"]
    )
    assert ray.await_event("FailedToCreateWorkerPod")["type"] == "Warning"
    cluster.delete(ResourceQuota, "limit")
    ray.await_ready(1)
    assert ray.condition("ReplicaFailure") is None


def test_the_init_container_passes_a_quota(run, base, cluster):
    limit(cluster, {"limits.cpu": "2", "requests.cpu": "2", "limits.memory": "6Gi"})
    run(base).await_ready(1)


def test_a_token_is_made_once_and_told_to_nobody(run, base, cluster, fleet):
    ray = run(merged(base, {"spec": {"rayVersion": "2.61.0"}}))
    ray.await_ready()
    data = cluster.get(Secret, C)["data"]
    token = base64.b64decode(data["auth_token"]).decode()
    assert len(base64.b64decode(token)) == 32
    ray.scale(2)
    for worker in ray.await_workers(2):
        for container in (*worker["spec"]["initContainers"], *worker["spec"]["containers"]):
            assert variables(container)["RAY_AUTH_TOKEN"]["secretKeyRef"]["name"] == C
    assert cluster.get(Secret, C)["data"] == data
    assert token not in fleet.log("worker") + str(cluster.events("CreatedSecret"))


def with_sources(spec, *sources):
    for container in (head_of(spec), workers_of(spec)["template"]["spec"]["containers"][0]):
        container["envFrom"] = list(sources)
    return spec


def logins(pods):
    lists = (
        pod["spec"].get(field, []) for pod in pods for field in ("initContainers", "containers")
    )
    found = (variables(container) for each in lists for container in each)
    return [{k: v for k, v in each.items() if k.startswith("RAY_AUTH_")} for each in found]


def test_authentication_from_env_from_is_not_overridden(run, cluster):
    run.new_dashboards(token="sesame")
    manifest = ray_job(rayClusterSpec={"rayVersion": "2.61.0", "enableInTreeAutoscaling": True})
    sources = {"configMapRef": {"name": "mode"}}, {"secretRef": {"name": "mine"}, "prefix": "RAY_"}
    with_sources(manifest["spec"]["rayClusterSpec"], *sources)
    cluster.create(ConfigMap(metadata={"name": "mode"}, data={"RAY_AUTH_MODE": "token"}))
    job = run(manifest)
    assert "Secret mine" in job.ray.await_event("EnvironmentSourceNotFound")["note"]
    cluster.create(Secret(metadata={"name": "mine"}, stringData={"AUTH_TOKEN": "sesame"}))
    job.report("RUNNING")
    job.await_state("Running", jobStatus="RUNNING")
    theirs = {
        "RAY_AUTH_MODE": {"configMapKeyRef": {"name": "mode", "key": "RAY_AUTH_MODE"}},
        "RAY_AUTH_TOKEN": {"secretKeyRef": {"name": "mine", "key": "AUTH_TOKEN"}},
    }
    assert logins(eventually(lambda: len(pods := cluster.list(Pod)) == 3 and pods)) == [theirs] * 5
    assert cluster.names(Secret) == ["mine"]


def test_a_head_that_runs_with_our_token_keeps_it_and_so_do_new_workers(run, cluster):
    cluster.create(ConfigMap(metadata={"name": "mine"}, data={"REGION": "east"}))
    manifest = ray_cluster(rayVersion="2.61.0")
    with_sources(manifest["spec"], {"configMapRef": {"name": "mine"}})
    ray = run(manifest)
    ray.await_ready()
    before = ray.pods()
    cluster.patch(ConfigMap, "mine", {"data": {"RAY_AUTH_MODE": "disabled"}})
    ray.scale(2)
    ray.await_ready(2)
    assert [each["RAY_AUTH_MODE"] for each in logins(ray.pods())] == ["token"] * 5
    assert uids(before) < uids(ray.pods())
    assert writes(run, "DELETE") == []


def test_anothers_cluster_and_one_whose_gate_is_off_are_left_untouched(run, base, cluster):
    script_pods(cluster, manual="true")
    theirs = run(merged(base, {"spec": {"managedBy": "kueue.x-k8s.io/multikueue"}}))
    tls = {"tlsOptions": {"enabled": True}}
    later = run(merged(merged(base, FAULT_TOLERANT), {"metadata": {"name": "later"}, "spec": tls}))
    assert "RayClusterMTLS" in later.await_event("InvalidRayClusterSpec")["note"]
    theirs.settle()
    assert [write.path for write in writes(run) if not write.path.count("/events")] == []


def test_a_cluster_that_is_made_again_at_once_gets_pods_of_its_own(run, base, cluster):
    base["spec"]["rayVersion"] = "2.61.0"
    ray = run(base)
    ray.await_ready()
    head = ray.head()
    ray.delete()
    run(base).await_new_head(head)
    ray.await_ready(1)
    uid = cluster.get(RayCluster, C)["metadata"]["uid"]
    for child in (*ray.pods(), cluster.get(Secret, C), cluster.get(Service, f"{C}-head-svc")):
        assert child["metadata"]["ownerReferences"][0]["uid"] == uid
