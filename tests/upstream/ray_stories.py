"""What is done under each operator. A story yields a name wherever the two must agree."""

from functools import partial

from tests.ray import manifests
from tests.ray.driver import DRIVERS, name_of
from tests.ray.endings import end_submitter
from tests.ray.manifests import annotated, group, head_of, ray_cluster, ray_job, ray_service
from tests.ray.test_samples import NEEDS_A_CLUSTER, SAMPLES
from trimtab import Job, Pod, merged
from trimtab.controllers.ray import RayCluster
from trimtab.testing import eventually

AUTOSCALED = {"enableInTreeAutoscaling": True}


def start_sample(run, sample):
    """Returns the driver of its subject, once that is up and running."""
    documents = manifests.upstream(f"samples/{sample}")
    if sample in NEEDS_A_CLUSTER:
        documents.insert(0, ray_cluster(name=NEEDS_A_CLUSTER[sample]))
    for document in documents:
        if document["kind"] not in (*DRIVERS, "Queue"):
            run.cluster.create(document)
    *_, subject = [run(each) for each in documents if each["kind"] in DRIVERS]
    if "interactive" in sample:
        subject.await_state("Waiting")
    elif sample.startswith("ray-job"):
        await_running(subject)
    else:
        subject.await_ready()
    return subject


def await_running(job):
    job.report("RUNNING")
    job.await_state("Running", jobStatus="RUNNING")


def finish(job, outcome="SUCCEEDED"):
    job.report(outcome)
    end_submitter(job)
    job.await_state("Complete" if outcome == "SUCCEEDED" else "Failed")


def new_image(spec):
    head_of(spec["rayClusterConfig"])["image"] += "-next"


def begin_upgrade(run, service):
    """Returns the new cluster, which is up, and whose applications do not run yet."""
    run.new_dashboards(new_application_status="DEPLOYING")
    service.edit(new_image)
    service.pending.await_ready()
    eventually(lambda: service.status["pendingServiceStatus"]["applicationStatuses"])
    run.new_dashboards()
    return service.pending


def end_upgrade(service, new):
    new.dashboard.set_applications("RUNNING")
    service.await_condition("UpgradeInProgress", "False", "NoPendingCluster")
    assert service.selected() == {new.name}


def sample_story(sample, run):
    subject = start_sample(run, sample)
    yield "waiting" if "interactive" in sample else "running"
    if "interactive" in sample:
        subject.patch(jobId="by-hand")
    if sample.startswith("ray-job"):
        finish(subject)
        if "deletion-rules" in sample:
            return  # Its rules take minutes. Those of ray_job_stories.py are quicker.
        if "shutdown" in sample:
            eventually(lambda: not run.cluster.list(RayCluster) and len(run.cluster.list(Pod)) == 1)
        yield "complete"
    elif "external-redis" in sample:
        subject.delete()
        eventually(lambda: run.cluster.list(Pod, "ray.io/node-type=redis-cleanup"))
        yield "cleaning up"


def suspended_cluster(run):
    ray = run(ray_cluster())
    ray.await_ready()
    ray.patch(suspend=True)
    ray.await_condition("RayClusterSuspended", "True")
    yield "suspended"
    ray.patch(suspend=False)
    ray.await_ready(1)
    yield "resumed"


def cluster_that_cannot_start(run):
    nowhere = {"template": {"spec": {"nodeSelector": {"example.invalid/pool": "none"}}}}
    run(ray_cluster(headGroupSpec=nowhere)).await_workers(1)
    yield "pending"


def cluster_with_many_options(run):
    limits = {"cpu": "1500m", "memory": "1.5Gi", "nvidia.com/gpu": "0"}
    odd = manifests.template(resources={"limits": limits}, command=["echo"], args=["first"])
    odd["spec"]["initContainers"] = [{"name": "fetch", "image": manifests.IMAGE}]
    odd["metadata"] = {"labels": {"team": "blue"}, "annotations": {"note": "kept"}}
    groups = (
        group("odd", template=odd, rayStartParams={"log-color": "false", "verbose": "True"}),
        group("declared", resources={"CPU": "2", "licence": "1500m"}, labels={"zone": "a"}),
        group("clamped", replicas=9, maxReplicas=2),
    )
    manifest = ray_cluster(
        *groups,
        ports={"dashboard": 8265, "serve": 8000},
        rayVersion="2.53.0",
        headServiceAnnotations={"example.invalid/lb": "internal"},
        headGroupSpec={"enableIngress": True, "rayStartParams": {"port": "6380"}},
        upgradeStrategy={"type": "Recreate"},
    )
    marks = {"kubernetes.io/ingress.class": "alb", "ray.io/enable-serve-service": "true"}
    run(annotated(manifest, marks)).await_ready(4)
    yield "running"


def job_with_many_options(run):
    manifest = ray_job(
        jobId="chosen",
        metadata={"team": "blue"},
        runtimeEnvYAML="env_vars:\n  A: b\n",
        entrypointNumCpus=0.5,
        entrypointResources='{"licence": 1}',
        submitterConfig={"backoffLimit": 4},
        rayClusterSpec={"authOptions": {"mode": "token"}},
    )
    job = run(merged(manifest, {"metadata": {"labels": {"a": "b"}, "annotations": {"c": "d"}}}))
    await_running(job)
    yield "running"
    finish(job, "FAILED")
    yield "failed"


def http_job(run):
    job = run(ray_job(submissionMode="HTTPMode", shutdownAfterJobFinishes=True))
    job.await_state("Running", jobStatus="RUNNING")
    yield "running"
    job.patch(suspend=True)
    job.await_state("Suspended")
    eventually(lambda: not run.cluster.list(Pod))
    yield "suspended"


def job_whose_submitter_fails(run):
    job = run(ray_job(submitterConfig={"backoffLimit": 0}))
    await_running(job)
    job.end_submitter(exit_code=1)
    job.await_state("Failed")
    assert [name_of(each) for each in run.cluster.list(Job)] == [job.name]
    yield "failed"


def invalid_objects(run):
    run(ray_cluster(group(minReplicas=3, maxReplicas=2))).await_event("InvalidRayClusterSpec")
    run(ray_job(suspend=True)).await_state("ValidationFailed")
    service = run(ray_service(upgradeStrategy={"type": "Other"}))
    service.await_condition("Ready", "False", "ValidationFailed")
    yield "refused"


def upgraded_service(run):
    service = run(ray_service(rayClusterDeletionDelaySeconds=0))
    service.await_ready().await_ready()
    new = begin_upgrade(run, service)
    yield "upgrading"
    end_upgrade(service, new)
    eventually(lambda: run.cluster.names(RayCluster) == [new.name])
    eventually(lambda: len(run.cluster.list(Pod)) == 2)
    yield "upgraded"


# Each of these leaves something in flight, and returns the function that sees it to its end.


def autoscaled_cluster(run):
    """The test edits the spec as Ray's autoscaler would."""
    ray = run(ray_cluster(**AUTOSCALED))
    ray.scale(3)
    ray.await_ready(3)

    def shrink():
        victim = ray.await_workers(3)[0]
        ray.scale(2, deleting=[victim["metadata"]["name"]])
        ray.await_workers(2, without=[victim])

    return shrink


def cluster_that_recreates(run):
    ray = run(ray_cluster(upgradeStrategy={"type": "Recreate"}))
    ray.await_ready(1)

    def edit():
        head = ray.head()
        ray.patch(rayVersion="2.53.0")
        ray.await_new_head(head)

    return edit


def autoscaled_service(run):
    service = run(ray_service(rayClusterConfig=AUTOSCALED, rayClusterDeletionDelaySeconds=3600))
    ray = service.await_ready()
    ray.scale(3)
    ray.await_ready(3)
    return lambda: end_upgrade(service, begin_upgrade(run, service))


def service_in_mid_upgrade(run):
    service = run(ray_service(rayClusterDeletionDelaySeconds=3600))
    service.await_ready()
    new = begin_upgrade(run, service)
    return lambda: end_upgrade(service, new)


def running_job(run):
    job = run(ray_job())
    await_running(job)
    return lambda: finish(job)


IN_FLIGHT = (
    autoscaled_cluster,
    cluster_that_recreates,
    autoscaled_service,
    service_in_mid_upgrade,
    running_job,
)


STORIES = {sample: partial(sample_story, sample) for sample in SAMPLES} | {
    story.__name__: story
    for story in (
        suspended_cluster,
        cluster_that_cannot_start,
        cluster_with_many_options,
        job_with_many_options,
        http_job,
        job_whose_submitter_fails,
        invalid_objects,
        upgraded_service,
    )
}
