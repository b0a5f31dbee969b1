"""Clusters under the alpha gates, and idle ones. The tests play cert-manager's part."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.ray import test_tenants
from tests.ray.driver import name_of, uids
from tests.ray.fleets import foreign_crd, ray_fleet
from tests.ray.manifests import C, annotated, group, ray_cluster, ray_job, ray_service
from tests.ray.options import (
    ALPHA_ON,
    DNS,
    KUBERNETES_TOKENS,
    SCRAPING,
    TLS,
    await_certified,
    closed,
    collected,
    issue,
    issue_until,
    provision,
    rocksdb,
)
from tests.ray.test_clusters import writes
from tests.ray.test_jobs import BORROWING
from tests.support.tenants import without_admission
from trimtab import ApiError, Job, PersistentVolumeClaim, Pod, Secret, merged
from trimtab.controllers.ray import RayCluster, RayJob, RayService
from trimtab.controllers.ray.idleness import ACTION, TIMEOUT
from trimtab.controllers.ray.kinds import Certificate, Issuer
from trimtab.kinds import NetworkPolicy
from trimtab.testing import eventually

slow, user = pytest.mark.slow, test_tenants.user
CLAIM, HEAD_POLICY = f"{C}-gcs-pvc", f"{C}-head"
CHILDREN = NetworkPolicy, Issuer, Certificate, PersistentVolumeClaim, Secret, Pod


@pytest.fixture(scope="module")
def crds():
    return [foreign_crd(kind.kind) for kind in (Issuer, Certificate)]


@pytest.fixture(scope="module")
def fleet(control_plane, crds, tmp_path_factory):
    with ray_fleet(control_plane, tmp_path_factory.mktemp("fleet"), crds, ALPHA_ON) as fleet:
        yield fleet


def owners(body):
    return [each["name"] for each in body["metadata"].get("ownerReferences", [])]


def idle(manifest, timeout="1s", action=None):
    return annotated(manifest, {TIMEOUT: timeout, ACTION: action})


def await_polls(ray, count):
    """Answered or not. At 0.2 s apart, ten take twice the usual timeout."""

    def polls():
        mine = f"/namespaces/{ray.cluster.namespace}/pods/{ray.name}-head"
        paths = (each.path for each in ray.world.fleet.proxy.requests)
        return sum(mine in path and "/proxy/api/serve" in path for path in paths)

    before = polls()
    eventually(lambda: polls() >= before + count)


def test_a_cluster_with_every_feature_waits_for_them_and_comes_to_rest(run, cluster):
    provision(cluster, CLAIM)
    rules = closed(worker={"egressRules": [DNS], "ingressRules": []})
    ray = run(ray_cluster(**rules, **TLS, **rocksdb(), **collected(), **KUBERNETES_TOKENS))
    ray.await_event("MTLSCertsNotReady")
    ray.settle()
    assert (ray.pods(), len(cluster.list(NetworkPolicy))) == ([], 2)

    await_certified(ray, pods=2)
    ray.settle()
    before = len(writes(run))
    ray.settle()
    assert writes(run)[before:] == []
    assert all(owners(each) for each in cluster.list(Secret))

    assert "finalizers" not in ray.get()["metadata"]


@slow
def test_a_deleted_cluster_leaves_no_child_and_no_private_key(run, cluster):
    provision(cluster, CLAIM)
    ray = run(ray_cluster(**closed(), **TLS, **rocksdb()))
    await_certified(ray, pods=2)
    ray.delete()
    eventually(lambda: not any(map(cluster.list, CHILDREN)), 90)


def test_an_idle_cluster_is_suspended_but_not_while_ray_is_silent_or_busy(run):
    run.new_dashboards(failure=lambda: (503, b""))
    ray = run(idle(ray_cluster()))
    assert "Not counted as idle" in ray.await_event("DashboardUnavailable")["note"]
    await_polls(ray, 7)
    ray.dashboard.report("long", "RUNNING")
    ray.dashboard.failure = None
    await_polls(ray, 7)
    assert "suspend" not in ray.get()["spec"]

    ray.dashboard.report("long", "SUCCEEDED")
    ray.await_event("SuspendedIdleCluster")
    ray.await_condition("RayClusterSuspended", "True")


@slow
def test_a_resumed_cluster_has_the_whole_timeout_again(run):
    ray = run(idle(ray_cluster(), "3s"))
    ray.await_condition("RayClusterSuspended", "True")
    ray.patch(suspend=False)
    resumed = datetime.now(UTC)
    eventually(lambda: ray.get()["spec"]["suspend"])
    assert datetime.now(UTC) - resumed > timedelta(seconds=3)


@slow
def test_an_idle_cluster_is_deleted_once_no_rayjob_waits_for_it(run):
    job = run(ray_job(**BORROWING, submissionMode="InteractiveMode", entrypoint=None))
    ray = run(idle(ray_cluster(), action="Delete"))
    await_polls(ray, 15)
    job.delete()
    ray.await_gone()
    ray.await_event("DeletedIdleCluster")


@slow
def test_an_invalid_edit_keeps_no_idle_cluster_and_a_bad_annotation_stops_none(run, cluster):
    ray = run(idle(ray_cluster(), "soon"))
    ray.await_ready(1)
    assert TIMEOUT in ray.await_event("InvalidIdleTimeout")["note"]
    cluster.patch(RayCluster, C, idle({"spec": closed(mode="Ajar")}))
    ray.await_event("InvalidRayClusterSpec")
    eventually(lambda: ray.status["state"] == "suspended")


@slow
def test_policies_follow_the_spec_and_an_edit_of_one_is_undone(run, cluster):
    ray = run(ray_cluster(group("a"), group("b"), **closed()))
    ray.await_ready(2)
    was = cluster.get(NetworkPolicy, HEAD_POLICY)["spec"]
    loosened = {"podSelector": {"matchLabels": {"no": "pod"}}, "ingress": [{}]}
    cluster.patch(NetworkPolicy, HEAD_POLICY, {"spec": loosened})
    eventually(lambda: cluster.get(NetworkPolicy, HEAD_POLICY)["spec"] == was)

    ray.patch(
        **closed(mode="DenyAllIngress", head={"ingressRules": [SCRAPING]}),
        workerGroupSpecs=[group("a")],
    )
    eventually(lambda: "egress" not in cluster.get(NetworkPolicy, f"{C}-workers-b")["spec"])
    assert cluster.get(NetworkPolicy, HEAD_POLICY)["spec"]["ingress"][1:] == [SCRAPING]
    cluster.delete(Pod, cluster.names(Pod, "ray.io/group=b")[0])
    eventually(lambda: cluster.names(NetworkPolicy) == [HEAD_POLICY, f"{C}-workers-a"])
    ray.patch(networkPolicy=None)
    eventually(lambda: not cluster.list(NetworkPolicy))


@slow
def test_a_rule_that_the_api_server_refuses_starts_no_pod(run):
    rule = {"to": [{"ipBlock": {"cidr": "everywhere"}}]}
    ray = run(ray_cluster(**closed(worker={"egressRules": [rule]})))
    assert "cidr" in ray.await_event("FailedToCreateNetworkPolicy")["note"]
    eventually(lambda: ray.status)
    assert ray.pods() == []


@slow
@pytest.mark.parametrize(
    ("spec", "theirs", "reason"),
    [
        (closed(), NetworkPolicy(metadata={"name": HEAD_POLICY}), "NetworkPolicyNameCollision"),
        (TLS, Issuer(metadata={"name": f"ray-ca-issuer-{C}"}), "FailedToCreateIssuer"),
        (TLS, Secret(metadata={"name": f"ray-head-secret-{C}"}), "FailedToCreateSecret"),
    ],
    ids=["policy", "issuer", "secret"],
)
def test_g10_anothers_object_is_left_alone_and_no_pod_starts(run, cluster, spec, theirs, reason):
    before = cluster.create(theirs)
    ray = run(ray_cluster(**spec))
    assert "does not belong to" in ray.await_event(reason)["note"]
    eventually(lambda: ray.status)
    assert (ray.pods(), cluster.get(type(theirs), theirs.name)) == ([], before)
    assert f"ray-head-cert-{C}" not in cluster.names(Certificate)


@slow
def test_a_cluster_that_waits_for_its_policy_can_still_stop_its_pods(run, cluster):
    ray = run(ray_cluster())
    ray.await_ready(1)
    cluster.create(NetworkPolicy(metadata={"name": HEAD_POLICY}))
    ray.patch(**closed(), workerGroupSpecs=[group(suspend=True)])
    ray.await_workers(0)
    ray.patch(suspend=True)
    ray.await_condition("RayClusterSuspended", "True")


@slow
def test_new_workers_wait_for_each_reissue_and_an_expiry_is_announced(run, cluster):
    ray = run(ray_cluster(**TLS))
    await_certified(ray, pods=2)
    ray.scale(2)
    pods = ray.await_workers(2)
    eventually(
        lambda: len(cluster.get(Certificate, f"ray-worker-cert-{C}")["spec"]["ipAddresses"]) == 3
    )
    ray.scale(3)
    ray.settle()
    assert uids(ray.pods("worker")) == uids(pods)
    await_certified(ray, pods=4)
    issue(cluster, notAfter=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
    ray.await_event("MTLSCertificateExpiringSoon")


@slow
def test_pods_that_predate_tls_are_named(run):
    ray = run(ray_cluster())
    ray.await_ready(1)
    ray.patch(**TLS)
    assert name_of(ray.head()) in ray.await_event("MTLSNotInEffect")["note"]


@slow
def test_a_retained_claim_outlasts_its_cluster_and_serves_the_next(run, cluster):
    ray = run(ray_cluster(**rocksdb()))
    ray.await_event("CreatedPVC")
    claim = cluster.get(PersistentVolumeClaim, CLAIM)
    assert owners(claim) == [C]
    ray.patch(**rocksdb(deletionPolicy="Retain", size="2Gi"))
    assert "size" in ray.await_event("FailedToCreatePVC")["note"]
    ray.delete("Foreground")
    ray.await_gone()

    run(ray_cluster(**rocksdb()))
    eventually(lambda: owners(cluster.get(PersistentVolumeClaim, CLAIM)) == [C])
    assert uids(cluster.list(PersistentVolumeClaim)) == uids([claim])
    ray.patch(**rocksdb(claimName=CLAIM))
    eventually(lambda: owners(cluster.get(PersistentVolumeClaim, CLAIM)) == [])


@slow
def test_g10_a_claim_is_adopted_only_if_it_was_retained_and_the_author_may_delete_it(
    run, user, cluster
):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    for name, labels in (("kept", {"ray.io/cluster": "kept"}), ("other", {})):
        metadata = {"name": f"{name}-gcs-pvc", "labels": labels}
        cluster.create(PersistentVolumeClaim(metadata=metadata, spec=spec))
    create = user(RayCluster)
    create.grant(PersistentVolumeClaim, "create")
    tenants, admins = (
        create(ray_cluster(name="kept", **rocksdb())),
        run(ray_cluster(name="other", **rocksdb())),
    )
    assert "may not delete" in tenants.await_event("FailedToAdoptPVC")["note"]
    assert "someone else" in admins.await_event("FailedToAdoptPVC")["note"]
    assert not any(map(owners, cluster.list(PersistentVolumeClaim)))


@slow
def test_g10_each_child_needs_its_authors_own_rights(run, user, cluster):
    create = user(RayCluster, RayJob, RayService)
    for spec, lacking in (
        (closed(), "networkpolicies"),
        (TLS, "issuers.*certificates"),
        (rocksdb(), "persistentvolumeclaims"),
    ):
        asking = ray_job(rayClusterSpec=spec), ray_service(rayClusterConfig=spec)
        for manifest in (ray_cluster(**spec), *asking):
            with pytest.raises(ApiError, match=f"needs the right to create {lacking}"):
                create(manifest)
    create(ray_cluster(**rocksdb(claimName="mine"), **collected())).await_event("FailedToCreatePVC")

    for kind in (NetworkPolicy, Issuer, Certificate):
        create.grant(kind, "create")
    job = create(ray_job(rayClusterSpec=closed() | TLS))
    issue_until(cluster, lambda: job.status["jobDeploymentStatus"] == "Running")
    rule = cluster.get(NetworkPolicy, f"{job.ray.name}-head")["spec"]["ingress"][1]
    submitter = eventually(lambda: cluster.list(Pod, "batch.kubernetes.io/job-name"))[0]
    selected = rule["from"][0]["podSelector"]["matchLabels"]
    assert selected.items() <= submitter["metadata"]["labels"].items()


@slow
def test_g10_only_who_may_delete_a_cluster_may_have_it_deleted_when_idle(run, user):
    ray, create = run(ray_cluster()), user()
    create.grant(RayCluster, "patch")
    with pytest.raises(ApiError, match="needs the right to delete rayclusters"):
        create.cluster.patch(RayCluster, C, idle({}, action="Delete"))
    create.cluster.patch(RayCluster, C, idle({}))
    ray.await_condition("RayClusterSuspended", "True")


@slow
def test_g10_without_admission_nothing_is_made_or_deleted(run, user, cluster, fleet):
    create = user(RayCluster)
    specs = {"policy": closed(), "tls": TLS, "claim": rocksdb()}
    with without_admission(fleet, create.cluster, ray_cluster(name="probe", **TLS)):
        waiting = [create(ray_cluster(name=name, **spec)) for name, spec in specs.items()]
        doomed = create(idle(ray_cluster(), action="Delete"))
    for each in (*waiting, doomed):
        each.await_event("AwaitingApproval")
    doomed.await_ready()
    doomed.settle()
    assert doomed.dashboard.calls == []
    assert not any(each.pods() for each in waiting)
    assert not any(map(cluster.list, CHILDREN[:4]))


@slow
def test_the_crd_takes_nonsense_which_stops_neither_suspension_nor_clean_up(run):
    ray = run(ray_cluster(gcsFaultToleranceOptions={"redisAddress": "redis:6379"}))
    ray.await_ready()
    nonsense = merged(closed(head=7), {"tlsOptions": {"enabled": []}})
    ray.patch(**nonsense, suspend=True)
    assert "networkPolicy.head" in ray.await_event("InvalidRayClusterSpec")["note"]
    ray.await_condition("RayClusterSuspended", "True")
    ray.delete()
    ray.await_event("CreatedRedisCleanupJob")


@slow
def test_g10_a_cluster_that_takes_kubernetes_tokens_gets_no_call_and_no_job(run, cluster):
    ray = run(idle(ray_cluster(**KUBERNETES_TOKENS)))
    job = run(ray_job(**BORROWING))
    for each in (ray, job):
        assert "never sends its own token" in each.await_event("DashboardUnavailable")["note"]
    assert (job.status["jobDeploymentStatus"], cluster.list(Job)) == ("Initializing", [])
    assert test_tenants.calls(run) == set()
