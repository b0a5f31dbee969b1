"""G10, as users who may only create and edit one of Ray's kinds in one namespace.

test_basics.py runs the few for which `make test` has time.
"""

from datetime import UTC, datetime

import pytest

from tests.ray.driver import World, name_of
from tests.ray.manifests import C, head_of, ray_cluster, ray_job, ray_service
from tests.ray.test_clusters import NO_CONTAINER
from tests.ray.test_jobs import BORROWING, HTTP
from tests.support.tenants import grant, tenant, without_admission
from trimtab import ApiError, Job, Pod, Secret, Service, ServiceAccount, merged
from trimtab.controllers.ray import RayCluster, RayJob, RayService
from trimtab.kinds import Ingress, Role, RoleBinding
from trimtab.testing import eventually

pytestmark = pytest.mark.slow
AUTOSCALED = {"enableInTreeAutoscaling": True}
THEIR_SERVICE = {"selector": {"app": "database"}, "ports": [{"port": 5432}]}


@pytest.fixture
def user(control_plane, cluster, run):
    """Gives a function that creates an object as the tenant, and returns an admin's driver."""

    def user(*kinds):
        def create(manifest):
            driver = World(run.fleet, create.cluster, run.heads)(manifest)
            return type(driver)(run, driver.name)

        create.cluster = tenant(control_plane, cluster.namespace, *kinds)
        create.grant = lambda kind, *verbs: grant(
            control_plane, create.cluster.account, cluster.namespace, kind, *verbs
        )
        create.edit = lambda driver, **spec: create.cluster.patch(
            driver.kind, driver.name, {"spec": spec}
        )
        return create

    return user


def calls(run):
    mine = f"/namespaces/{run.cluster.namespace}/"
    paths = (each.path for each in run.fleet.proxy.requests)
    return {
        path.split(mine)[1].split("%3A")[0] for path in paths if mine in path and "/proxy/" in path
    }


def test_g10_a_job_calls_only_the_head_pod_whatever_its_service_is_named(run, user, cluster):
    create = user(RayCluster, RayJob)
    ray = create(ray_cluster())
    ray.await_ready()
    job = create(ray_job(**BORROWING, **HTTP))
    job.await_state("Running", jobStatus="RUNNING")
    create.edit(ray, headGroupSpec={"headService": {"metadata": {"name": "127.0.0.1:1/path?x="}}})
    assert "headService.metadata.name" in ray.await_event("InvalidRayClusterSpec")["note"]
    late = create(ray_job("late", **BORROWING))
    job.report("SUCCEEDED")
    job.await_state("Complete")
    late.settle()
    assert calls(run) == {f"pods/{name_of(ray.head())}"}
    assert (late.status["jobDeploymentStatus"], cluster.list(Job)) == ("Initializing", [])


def test_g10_anothers_service_is_neither_repointed_nor_published(run, user, cluster):
    names = "train-head-svc", "shop-serve-svc", "database"
    theirs = [cluster.create(Service(metadata={"name": n}, spec=THEIR_SERVICE)) for n in names]
    create = user(RayCluster, RayJob, RayService)
    create.grant(Ingress, "create")
    head = {"headService": {"metadata": {"name": "database"}}, "enableIngress": True}
    ray, job = create(ray_cluster(headGroupSpec=head)), create(ray_job(**HTTP))
    service = create(ray_service())
    for each in (ray, job, service):
        assert "does not belong to" in each.await_event("FailedToCreateService")["note"]
    job.await_state("Running", jobStatus="RUNNING")
    assert [cluster.get(Service, name) for name in names] == theirs
    assert (ray.pods(), cluster.list(Ingress)) == ([], [])
    assert service.condition("Ready")["status"] == "False"


def test_g10_anothers_pods_are_neither_counted_nor_deleted(run, user, cluster):
    for name, type in (("a", "head"), ("b", "worker"), ("c", "worker")):
        labels = {"ray.io/cluster": C, "ray.io/node-type": type, "ray.io/group": "workergroup"}
        spec = {"containers": [head_of(ray_cluster()["spec"])]}
        cluster.create(Pod(metadata={"name": name, "labels": labels}, spec=spec))
    create = user(RayCluster)
    ray = create(ray_cluster())
    assert ray.await_ready(1)["head"]["podName"].startswith(C)
    create.edit(ray, suspend=True)
    ray.await_condition("RayClusterSuspended", "True")
    assert cluster.names(Pod) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "theirs",
    [
        Role(rules=[{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]),
        ServiceAccount(),
        Secret(stringData={"auth_token": "theirs"}),
    ],
    ids=lambda each: each.kind.name,
)
def test_g10_anothers_object_of_the_clusters_name_is_not_used(run, cluster, theirs):
    cluster.create(merged(theirs.to_json(), {"metadata": {"name": C}}))
    ray = run(ray_cluster(**AUTOSCALED, rayVersion="2.61.0"))
    assert "does not belong to" in ray.await_event(f"FailedToCreate{theirs.kind.name}")["note"]
    assert ray.pods() == []
    assert cluster.exists(RoleBinding, C) == isinstance(theirs, Secret)


def test_g10_a_binding_to_anothers_role_is_taken_back(run, cluster):
    ray = run(ray_cluster(**AUTOSCALED))
    ray.await_ready()
    cluster.patch(Role, C, {"metadata": {"ownerReferences": None}})
    eventually(lambda: not cluster.exists(RoleBinding, C))


def test_g10_what_goes_beyond_pods_needs_the_authors_own_rights(run, user, cluster):
    create = user(RayCluster, RayJob, RayService)
    outside = {"spec": {"externalIPs": ["192.0.2.1"]}}
    named = {"spec": {"type": "ExternalName", "externalName": "elsewhere.invalid"}}
    for spec, lacking in (
        (AUTOSCALED, "patch pods"),
        ({"headGroupSpec": {"enableIngress": True}}, "create ingresses"),
        ({"headGroupSpec": {"serviceType": "NodePort"}}, "create services"),
        ({"headGroupSpec": {"headService": outside}}, "create services"),
        ({"headGroupSpec": {"headService": named}}, "create services"),
    ):
        asking = ray_job(rayClusterSpec=spec), ray_service(rayClusterConfig=spec)
        for manifest in (ray_cluster(**spec), *asking):
            with pytest.raises(ApiError, match=f"needs the right to {lacking}"):
                create(manifest)
    with pytest.raises(ApiError, match="serveService needs the right to create services"):
        create(ray_service(serveService={"spec": {"type": "LoadBalancer"}}))
    ray = create(ray_cluster(suspend=True))
    with pytest.raises(ApiError, match="patch pods"):
        create.edit(ray, **AUTOSCALED)

    create.grant(Pod, "get", "list", "watch", "patch")
    job = create(ray_job(rayClusterSpec=AUTOSCALED))
    eventually(lambda: cluster.exists(RoleBinding, job.ray.name))


def test_g10_without_admission_what_goes_beyond_pods_waits(run, user, cluster, fleet):
    approved = run(ray_job("approved", rayClusterSpec=AUTOSCALED))
    approved.await_state("Running")
    marks = approved.ray.get()["metadata"]
    alike = {field: marks[field] for field in ("labels", "annotations", "ownerReferences")}
    alike["ownerReferences"][0].pop("blockOwnerDeletion")
    create = user(RayCluster, RayJob)
    probes = ray_cluster(name="probe", **AUTOSCALED), ray_job("probe", rayClusterSpec=AUTOSCALED)
    with without_admission(fleet, create.cluster, *probes):
        waiting = [
            create(ray_cluster(name="scaled", **AUTOSCALED)),
            create(ray_cluster(name="open", headGroupSpec={"enableIngress": True})),
            create(ray_cluster(name="port", headGroupSpec={"serviceType": "NodePort"})),
            create(ray_job(rayClusterSpec=AUTOSCALED)),
        ]
        plain = create(ray_cluster())
    waiting.append(create(merged(ray_cluster(name="copy", **AUTOSCALED), {"metadata": alike})))
    for each in waiting:
        assert "trimtab approve" in each.await_event("AwaitingApproval")["note"]
    plain.await_ready()
    assert cluster.names(RoleBinding, "ray.io/cluster") == [approved.ray.name]
    assert (cluster.list(Ingress), cluster.exists(Service, "port-head-svc")) == ([], False)


EDITS = {
    "invalid": NO_CONTAINER,
    "gated": {"tlsOptions": {"enabled": False}},
    "anothers": {"managedBy": "kueue.x-k8s.io/multikueue"},
    "failing": {"headGroupSpec": {"headService": {"metadata": {"name": "database"}}}},
}


def test_g10_no_edit_of_a_cluster_defeats_its_suspension(run, user, cluster):
    cluster.create(Service(metadata={"name": "database"}, spec=THEIR_SERVICE))
    create = user(RayCluster)
    rays = {name: create(ray_cluster(name=name)) for name in EDITS}
    for name, ray in rays.items():
        ray.await_ready()
        create.edit(ray, **EDITS[name])
        ray.patch(suspend=True)
    eventually(lambda: not cluster.list(Pod))
    for name in EDITS.keys() - {"anothers"}:
        eventually(lambda name=name: rays[name].status["state"] == "suspended")


def test_g10_no_edit_of_a_job_defeats_its_suspension(run, user, cluster):
    edits = {
        "invalid": {"shutdownAfterJobFinishes": False},
        "gated": {"rayClusterSpec": {"tlsOptions": {"enabled": False}}},
        "anothers": EDITS["anothers"],
        "waiting": {},
    }
    create, usual = user(RayJob), {"shutdownAfterJobFinishes": True}
    modes = dict.fromkeys(edits, "K8sJobMode") | {"waiting": "InteractiveMode"}
    jobs = {name: create(ray_job(name, submissionMode=modes[name], **usual)) for name in edits}
    for name, job in jobs.items():
        job.await_state("Waiting" if name == "waiting" else "Running")
        create.edit(job, **edits[name])
        job.patch(suspend=True)
    for job in jobs.values():
        job.await_state("Suspended")
    assert (cluster.list(RayCluster), cluster.list(Job)) == ([], [])


def test_g10_a_job_on_an_existing_cluster_is_stopped_by_a_suspension(run, user):
    ray = run(ray_cluster())
    job = user(RayJob)(ray_job(**BORROWING, **HTTP))
    job_id = job.await_state("Running", jobStatus="RUNNING")["jobId"]
    job.patch(suspend=True)
    job.await_state("Suspended")
    assert ray.dashboard.jobs[job_id]["status"] == "STOPPED"


def test_g10_an_invalid_edit_defeats_no_deadline(run, user, cluster):
    create = user(RayJob)
    job = create(ray_job(shutdownAfterJobFinishes=True))
    began = datetime.fromisoformat(job.await_state("Running")["startTime"])
    create.edit(job, runtimeEnvYAML="pip: [numpy")
    job.await_event("InvalidRayJobSpec")
    job.patch(activeDeadlineSeconds=int((datetime.now(UTC) - began).total_seconds()) + 3)
    job.await_state("Failed", reason="DeadlineExceeded")
    eventually(lambda: not cluster.list(RayCluster))


def test_g10_an_edit_holds_up_no_deletion(run, user, cluster, crds):
    create = user(RayCluster, RayJob, RayService)
    ray, service = create(ray_cluster()), create(ray_service())
    job = create(ray_job(**BORROWING))
    job.report("RUNNING")
    service.await_ready()
    create.edit(ray, **NO_CONTAINER)
    late = create(ray_job("late", **BORROWING))
    late.await_state("Initializing")
    late.settle()
    for each in (job, service) if crds else ():  # Ours require a spec.
        create.cluster.patch(each.kind, each.name, {"spec": None})
    for each in (job, service):
        each.delete()
        each.await_gone()
