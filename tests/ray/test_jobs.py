"""RayJobs from end to end."""

import base64
import threading
import time
from datetime import datetime

import pytest

from tests.jobset.driver import script_pods
from tests.ray.driver import label, uids, variables
from tests.ray.manifests import C, ray_cluster, ray_job
from tests.ray.options import KUBERNETES_TOKENS
from tests.support.cache import the_cached
from trimtab import Job, Pod, Secret, Service
from trimtab.controllers.ray import RayCluster, RayJob
from trimtab.testing import eventually

pytestmark = pytest.mark.slow
HTTP = {"submissionMode": "HTTPMode"}
BORROWING = {"rayClusterSpec": None, "clusterSelector": {"ray.io/cluster": C}}
GRACE_EXCEEDED = "JobDeploymentStatusTransitionGracePeriodExceeded"


def test_a_job_succeeds_and_its_cluster_stays(run, cluster):
    script_pods(cluster, manual="true")
    job = run(ray_job())
    job.await_state("Initializing")
    assert job.get()["metadata"]["finalizers"] == ["ray.io/rayjob-finalizer"]
    script_pods(cluster, manual="false")
    for pod in eventually(lambda: len(pods := job.ray.pods()) == 2 and pods):
        cluster.patch(Pod, pod["metadata"]["name"], {"metadata": {"labels": {"go": "on"}}})

    job_id = job.report("RUNNING")
    status = job.await_state("Running", jobStatus="RUNNING")
    address = f"{job.ray.name}-head-svc.{cluster.namespace}.svc.cluster.local:8265"
    assert (status["dashboardURL"], status["rayClusterStatus"]["state"]) == (address, "ready")
    assert label(job.ray.get(), "job-submission-mode") == "K8sJobMode"
    selector = cluster.get(Service, "train-head-svc")["spec"]["selector"]
    assert selector["ray.io/cluster"] == job.ray.name

    job.report("SUCCEEDED")
    environment = variables(job.end_submitter()["spec"]["containers"][0])
    assert environment["RAY_DASHBOARD_ADDRESS"] == address
    assert environment["RAY_JOB_SUBMISSION_ID"] == job_id
    status = job.await_state("Complete", jobStatus="SUCCEEDED", succeeded=1, failed=0)
    assert status["startTime"] <= status["rayJobInfo"]["endTime"] <= status["endTime"]
    job.settle()
    assert cluster.names(RayCluster) == [job.ray.name]


def test_the_cluster_goes_after_the_ttl_and_the_submitter_stays(run, cluster):
    job = run(ray_job(shutdownAfterJobFinishes=True, ttlSecondsAfterFinished=10))
    job.report("SUCCEEDED")
    job.end_submitter()
    ended = datetime.fromisoformat(job.await_state("Complete")["endTime"])
    deleted = datetime.fromisoformat(job.await_event("DeletedRayCluster")["eventTime"])
    assert (deleted - ended).total_seconds() >= 10
    assert (cluster.names(RayCluster), cluster.names(Job)) == ([], ["train"])


@pytest.mark.parametrize("gone", ["cluster", "submitter", "record"])
def test_an_outdated_copy_of_a_job_that_has_ended_launches_nothing(run, cluster, fleet, gone):
    job = run(ray_job(**HTTP) if gone == "record" else ray_job())
    job.report("RUNNING")
    job.await_state("Running", jobStatus="RUNNING")
    job.settle()
    copy = the_cached(fleet.store.redis, RayJob, cluster.namespace, job.name)
    outdated = copy.body
    job.report("SUCCEEDED")
    if gone != "record":
        job.end_submitter()
    job.await_state("Complete")
    job.ray.dashboard.jobs.clear()
    if gone == "cluster":
        job.ray.delete()
        job.ray.await_gone()
    elif gone == "submitter":
        cluster.delete(Job, job.name)
    job.settle()

    before = uids(cluster.list(RayCluster) + cluster.list(Job))
    copy.replace_body(outdated)
    job.settle()
    assert uids(cluster.list(RayCluster) + cluster.list(Job)) == before
    assert job.ray.dashboard.jobs == {}


def test_each_retry_has_a_new_cluster(run, cluster):
    job, seen = run(ray_job(backoffLimit=2)), set()
    for failed in range(3):
        status = job.await_state("Running", failed=failed)
        assert cluster.names(RayCluster) == [status["rayClusterName"]]
        seen |= {status["rayClusterName"], job.report("FAILED")}
        job.end_submitter()
    job.await_state("Failed", reason="AppFailed", failed=3, succeeded=0)
    assert len(seen) == 6


def test_a_deadline_is_not_retried(run, cluster):
    script_pods(cluster, manual="true")
    job = run(ray_job(activeDeadlineSeconds=5, backoffLimit=2))
    job.await_state("Failed", reason="DeadlineExceeded", failed=1)


def test_http_mode_posts_once(run, cluster):
    job = run(ray_job(**HTTP, runtimeEnvYAML="pip: [numpy]", entrypointResources='{"TPU": 1}'))
    job.await_state("Running", jobStatus="RUNNING")
    job_id = job.report("SUCCEEDED")
    job.await_state("Complete", succeeded=1)
    assert job.ray.dashboard.sent("POST", "/api/jobs/") == [
        {
            "entrypoint": "python train.py",
            "submission_id": job_id,
            "runtime_env": {"pip": ["numpy"]},
            "entrypoint_resources": {"TPU": 1},
        }
    ]
    assert cluster.list(Job) == []


def test_a_resumed_job_has_a_new_cluster_and_id(run, cluster):
    job = run(ray_job(shutdownAfterJobFinishes=True))
    job.report("RUNNING")
    first = job.await_state("Running", jobStatus="RUNNING")
    job.patch(suspend=True)
    assert job.await_state("Suspended").keys().isdisjoint({"jobId", "rayClusterName", "jobStatus"})
    assert (cluster.list(RayCluster), cluster.list(Job)) == ([], [])
    job.patch(suspend=False)
    second = job.await_state("Running")
    assert all(first[name] != second[name] for name in ("jobId", "rayClusterName"))
    selector = cluster.get(Service, "train-head-svc")["spec"]["selector"]
    assert selector["ray.io/cluster"] == second["rayClusterName"]


def test_deleting_a_job_on_an_existing_cluster_stops_it(run, base, cluster):
    job = run(ray_job(**BORROWING))
    assert job.await_event("RayClusterNotFound")["type"] == "Warning"
    ray = run(base)
    job_id = job.report("RUNNING")
    job.delete()
    job.await_gone()
    assert ray.dashboard.jobs[job_id]["status"] == "STOPPED"
    assert (cluster.names(RayCluster), cluster.names(Service)) == ([C], [f"{C}-head-svc"])


def test_an_interactive_job_waits_for_its_id(run, cluster):
    job = run(ray_job(submissionMode="InteractiveMode"))
    assert "jobId" not in job.await_state("Waiting")
    job.ray.dashboard.report("mine/1 ?", "SUCCEEDED")
    job.patch(jobId="mine/1 ?")
    job.await_state("Complete", jobId="mine/1 ?")
    assert cluster.list(Job) == []


def test_the_cluster_stays_while_the_submitter_reads_logs(run, cluster):
    job = run(ray_job(shutdownAfterJobFinishes=True))
    job.report("SUCCEEDED")
    job.await_state("Running", jobStatus="SUCCEEDED")
    job.settle()
    assert len(cluster.list(RayCluster)) == 1
    job.end_submitter()
    job.ray.await_gone()


def test_a_submitter_that_hangs_does_not_hold_the_job_for_ever(run):
    job = run(ray_job())
    job.report("SUCCEEDED", end_time=int(time.time() - 301) * 1000)
    job.await_state("Complete", reason=GRACE_EXCEEDED, succeeded=1)


def test_a_submitter_that_fails_fails_the_job(run):
    job = run(ray_job(submitterConfig={"backoffLimit": 0}))
    job.end_submitter(exit_code=1)
    job.await_state("Failed", reason="SubmissionFailed", failed=1)


def test_a_job_of_the_same_name_that_is_not_ours_is_left_alone(run, cluster):
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a.invalid"}]}}
    theirs = cluster.create(Job(metadata={"name": "train"}, spec={"template": pod}).to_json())
    job = run(ray_job(shutdownAfterJobFinishes=True))
    job.await_event("FailedToCreateRayJobSubmitter")
    job.patch(suspend=True)
    job.await_state("Suspended")
    assert uids(cluster.list(Job)) == uids([theirs])


def test_an_invalid_job_says_why_and_starts_once_mended(run, cluster):
    job = run(ray_job(runtimeEnvYAML="pip: [numpy"))
    status = job.await_state("ValidationFailed", reason="ValidationFailed")
    assert "spec.runtimeEnvYAML: is not valid YAML" in status["message"]
    job.await_event("InvalidRayJobSpec")
    assert cluster.list(RayCluster) == []
    job.patch(runtimeEnvYAML="pip: [numpy]")
    assert "reason" not in job.await_state("Running")


def test_calls_carry_the_clusters_token(run, cluster):
    run.new_dashboards(token="not yet known")
    job = run(ray_job(**HTTP, rayClusterSpec={"authOptions": {"mode": "token"}}))
    assert "HTTP 403" in job.await_event("DashboardUnavailable")["note"]
    token = cluster.get(Secret, job.ray.name)["data"]["auth_token"]
    job.ray.dashboard.token = base64.b64decode(token).decode()
    assert "jobStatusCheckFailureStartTime" not in job.await_state("Running", jobStatus="RUNNING")


def test_a_bad_dashboard_delays_only_its_own_job(run):
    recovered = threading.Event()
    troubles = {
        "slow": lambda: (recovered.wait(), (503, b""))[1],
        "down": lambda: (503, b"no endpoints"),
        "rubbish": lambda: (200, b"\xff<html>"),
        "strange": lambda: (200, b'{"status": "SUCCEEDED", "end_time": 1e99}'),
    }
    jobs = {name: run(ray_job(name, **HTTP)) for name in troubles}
    for name, job in jobs.items():
        job.await_state("Running", jobStatus="RUNNING")
        job.ray.dashboard.failure = troubles[name]

    good = run(ray_job("good", **HTTP))
    good.report("SUCCEEDED")
    good.await_state("Complete")
    eventually(lambda: all(job.status["jobStatusCheckFailureStartTime"] for job in jobs.values()))
    recovered.set()
    for job in jobs.values():
        job.report("SUCCEEDED")
        job.ray.dashboard.failure = None
    for job in jobs.values():
        job.await_state("Complete", succeeded=1, failed=0)


def test_an_interactive_job_that_is_waiting_can_be_suspended(run, cluster):
    job = run(ray_job(submissionMode="InteractiveMode", shutdownAfterJobFinishes=True))
    job.await_state("Waiting")
    job.patch(suspend=True)
    job.await_state("Suspended")
    assert cluster.list(RayCluster) == []
    job.patch(suspend=False)
    job.await_state("Waiting")


def test_a_job_is_not_submitted_to_a_cluster_that_we_may_not_call(run, cluster):
    run(ray_cluster(**KUBERNETES_TOKENS)).await_ready()
    job = run(ray_job(**BORROWING, preRunningDeadlineSeconds=3))
    assert "never sends its own token" in job.await_event("DashboardUnavailable")["note"]
    job.await_state("Failed", reason="PreRunningDeadlineExceeded")
    assert cluster.list(Job) == []
