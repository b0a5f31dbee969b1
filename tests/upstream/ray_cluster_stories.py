"""Stories of a cluster's authentication and gated features. They play cert-manager's part."""

from tests.ray.driver import name_of, uids
from tests.ray.manifests import C, group, ray_cluster, ray_job, ray_service
from tests.ray.options import (
    DNS,
    KUBERNETES_TOKENS,
    SCRAPING,
    TLS,
    await_certified,
    closed,
    collected,
    provision,
    rocksdb,
)
from tests.upstream.differences import ABSENT, Deliberate
from tests.upstream.ray_stories import await_running, finish
from tests.upstream.stories import by_name
from trimtab import PersistentVolumeClaim, Pod, Secret, merged
from trimtab.controllers.ray.kinds import Certificate, Issuer
from trimtab.kinds import NetworkPolicy
from trimtab.testing import eventually

AUTOSCALED = {"enableInTreeAutoscaling": True}
CLAIM = f"{C}-gcs-pvc"


def await_policies(run, *suffixes):
    eventually(lambda: run.cluster.names(NetworkPolicy) == [f"{C}-{each}" for each in suffixes])


def await_claim(run, *, owned):
    def metadata():
        return run.cluster.get(PersistentVolumeClaim, CLAIM)["metadata"]

    eventually(lambda: bool(metadata().get("ownerReferences")) == owned)


def await_suspended(ray):
    eventually(lambda: ray.status["state"] == "suspended" and not ray.pods())


def await_refused(run, specs):
    for name, spec in specs.items():
        run(ray_cluster(name=name, **spec)).await_event("InvalidRayClusterSpec")


def cluster_with_kubernetes_tokens(run):
    run(ray_cluster(**KUBERNETES_TOKENS, **AUTOSCALED)).await_ready(1)
    yield "running"


def misused_kubernetes_tokens(run):
    changes = {
        "old": {"rayVersion": "2.54.0"},
        "modeless": {"authOptions": {"mode": None}},
        "secret": {"authOptions": {"secretName": "mine"}},
    }
    await_refused(run, {name: merged(KUBERNETES_TOKENS, each) for name, each in changes.items()})
    run(ray_job(rayClusterSpec=KUBERNETES_TOKENS)).await_state("ValidationFailed")
    service = run(ray_service(rayClusterConfig=KUBERNETES_TOKENS))
    service.await_condition("Ready", "False", "ValidationFailed")
    yield "refused"


def closed_cluster(run):
    rules = closed(
        head={"ingressRules": [SCRAPING], "egressRules": [DNS]},
        worker={"egressRules": [DNS]},
        workerGroups=[{"groupName": "b", "ingressRules": [SCRAPING]}],
    )
    ray = run(ray_cluster(group("a"), group("b"), **rules))
    ray.await_ready(2)
    await_policies(run, "head", "workers-a", "workers-b")
    yield "closed"
    ray.edit(lambda spec: spec.update(closed(mode="DenyAllIngress")))
    eventually(lambda: not any("egress" in p["spec"] for p in run.cluster.list(NetworkPolicy)))
    yield "closed to ingress"
    ray.patch(networkPolicy=None)
    await_policies(run)
    yield "open"


def closed_job(run):
    await_running(run(ray_job(rayClusterSpec=closed())))
    eventually(lambda: len(run.cluster.list(NetworkPolicy)) == 2)
    yield "running"


def cluster_with_mtls(run):
    ray = run(ray_cluster(**TLS, **AUTOSCALED, authOptions={"mode": "token"}))
    ray.await_event("MTLSCertsNotReady")
    yield "awaiting certificates"
    await_certified(ray, pods=2)
    ray.await_event("MTLSPKIReady")
    eventually(lambda: all(s["metadata"].get("ownerReferences") for s in run.cluster.list(Secret)))
    yield "certified"


def cluster_with_rocksdb(run):
    provision(run.cluster, CLAIM)
    ray = run(ray_cluster(**rocksdb(size="2Gi", accessModes=["ReadWriteMany"], subPath="gcs")))
    ray.await_ready(1)
    yield "running"
    ray.patch(**rocksdb(deletionPolicy="Retain", size="3Gi"))
    await_claim(run, owned=False)
    ray.await_event("FailedToCreatePVC")
    yield "retained"


def cluster_whose_claim_is_missing(run):
    ray = run(ray_cluster(**rocksdb(claimName="mine")))
    ray.await_event("FailedToCreatePVC")
    ray.await_workers(1)
    yield "pending"


def cluster_with_collectors(run):
    run(ray_cluster(**collected(), **KUBERNETES_TOKENS, **AUTOSCALED)).await_ready(1)
    yield "running"


def job_with_collectors(run):
    options = collected(resources={"limits": {"cpu": "1"}}, imagePullPolicy="Always")
    await_running(run(ray_job(rayClusterSpec=options | {"authOptions": {"mode": "token"}})))
    yield "running"


def clusters_with_wrong_options(run):
    specs = {
        "policy": closed(mode="DenyAllIngress", head={"egressRules": [DNS]}),
        "tls": TLS | {"autoscalerOptions": {"env": [{"name": "RAY_USE_TLS", "value": "0"}]}},
        "storage": rocksdb(claimName="mine", size="1Gi"),
        "collector": collected({"STORAGE_BACKEND": "GCS"}),
    }
    await_refused(run, {name: specs[name] for name in ("storage", "collector")})
    yield "refused"
    # KubeRay makes policies and certificates even for these, so only the refusal is compared.
    for name in ("policy", "tls"):
        await_refused(run, {name: specs[name]})
    assert run.cluster.list(Pod) == []


def features_without_their_gates(run):
    specs = {
        "policy": closed(),
        "tls": {"tlsOptions": {"enabled": False}},
        "storage": rocksdb(),
        "collector": collected(),
        "resting": {"workerGroupSpecs": [group(suspend=True)]},
    }
    await_refused(run, specs)
    run(ray_job(rayClusterSpec=TLS)).await_state("ValidationFailed")
    run(ray_service(rayClusterConfig=TLS)).await_condition("Ready", "False", "ValidationFailed")
    yield "refused"


def cluster_without_conditions(run):
    ray = run(ray_cluster())
    ray.await_ready(1)
    yield "running"
    ray.patch(suspend=True)
    await_suspended(ray)
    yield "suspended"
    ray.patch(suspend=None)
    ray.await_ready(1)
    yield "resumed"


def hosts_without_indexes(run):
    ray = run(ray_cluster(group(numOfHosts=2)))
    ray.await_ready(2)
    yield "running"
    gone, kept = ray.await_workers(2)
    ray.set_pod_status(gone, {"phase": "Failed"})
    assert uids([kept]) < uids(ray.await_workers(2, without=[gone]))
    yield "one host replaced"


def job_and_service_without_conditions(run):
    job = run(ray_job())
    run(ray_service()).await_ready()
    await_running(job)
    yield "running"
    finish(job)
    yield "complete"


def growing_with_kubernetes_tokens(run):
    ray = run(ray_cluster(**KUBERNETES_TOKENS, **collected()))
    ray.await_ready(1)

    def grow():
        ray.scale(2)
        old, new = ray.await_workers(2)
        assert [c["name"] for c in old["spec"]["containers"]][1:] == ["ray-history-collector"]
        for one, other in zip(old["spec"]["containers"], new["spec"]["containers"], strict=True):
            assert one["env"] == other["env"]
        assert run.cluster.list(Secret) == []

    return grow


def closed_cluster_that_gains_a_group(run):
    ray = run(ray_cluster(group("a"), **closed(worker={"egressRules": [DNS]})))
    ray.await_ready(1)
    await_policies(run, "head", "workers-a")
    before = run.cluster.list(NetworkPolicy)

    def add_group():
        ray.patch(workerGroupSpecs=[group("a"), group("b")])
        ray.await_ready(2)
        await_policies(run, "head", "workers-a", "workers-b")
        assert run.cluster.list(NetworkPolicy)[:2] == before

    return add_group


def cluster_that_awaits_certificates(run):
    ray = run(ray_cluster(**TLS))
    ray.await_event("MTLSCertsNotReady")
    return lambda: await_certified(ray, pods=2)


def certified_cluster(run):
    ray = run(ray_cluster(**TLS))
    await_certified(ray, pods=2)
    before = uids(run.cluster.list(Certificate))

    def grow():
        ray.scale(2)
        await_certified(ray, pods=3)
        assert uids(run.cluster.list(Certificate)) == before

    return grow


def cluster_with_a_retained_claim(run):
    provision(run.cluster, CLAIM)
    ray = run(ray_cluster(**rocksdb(deletionPolicy="Retain")))
    ray.await_ready(1)
    before = uids(run.cluster.list(PersistentVolumeClaim))

    def lose_the_head():
        head = ray.head()
        ray.patch(**rocksdb(deletionPolicy="DeleteWithCluster"))
        await_claim(run, owned=True)
        run.cluster.delete(Pod, name_of(head))
        ray.await_new_head(head)
        assert uids(run.cluster.list(PersistentVolumeClaim)) == before

    return lose_the_head


def suspended_without_conditions(run):
    ray = run(ray_cluster())
    ray.await_ready(1)
    ray.patch(suspend=True)
    await_suspended(ray)

    def resume():
        ray.patch(suspend=False)
        assert "conditions" not in ray.await_ready(1)

    return resume


def growing_without_indexes(run):
    ray = run(ray_cluster(group(numOfHosts=2)))
    ray.await_ready(2)
    before = ray.pods("worker")

    def grow():
        ray.scale(2)
        assert uids(before) < uids(ray.await_workers(4))

    return grow


STORIES = by_name(
    cluster_with_kubernetes_tokens,
    misused_kubernetes_tokens,
    closed_cluster,
    closed_job,
    cluster_with_mtls,
    cluster_with_rocksdb,
    cluster_whose_claim_is_missing,
    cluster_with_collectors,
    job_with_collectors,
    clusters_with_wrong_options,
)
WITH_GATES_OFF = by_name(
    features_without_their_gates,
    cluster_without_conditions,
    hosts_without_indexes,
    job_and_service_without_conditions,
)
IN_FLIGHT = (
    growing_with_kubernetes_tokens,
    closed_cluster_that_gains_a_group,
    cluster_that_awaits_certificates,
    certified_cluster,
    cluster_with_a_retained_claim,
)
IN_FLIGHT_GATES_OFF = suspended_without_conditions, growing_without_indexes
CHILDREN = NetworkPolicy, PersistentVolumeClaim, Issuer, Certificate
DELIBERATE = [
    Deliberate(
        "`wait-for-tls-ip-san`",
        r".*\.initContainers\[wait-for-tls-ip-san\]\.args\[0\]",
        lambda *scripts: all("openssl x509" in s and "/etc/ray/tls/tls.crt" in s for s in scripts),
    ),
    Deliberate(
        "no `FailedTo` Event for a conflict",
        r".*\.Events\.RayCluster MTLSFailedToReconcile( \(exists\))?",
        lambda theirs, ours: ours == ABSENT,
    ),
]
