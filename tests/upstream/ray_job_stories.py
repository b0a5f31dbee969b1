"""A RayJob's deletion strategies and its sidecar, under each operator."""

from tests.ray.driver import name_of
from tests.ray.endings import SIDECAR, by_outcome, exited, rule, rules, set_sidecar
from tests.ray.manifests import ray_job
from tests.upstream.differences import Deliberate
from tests.upstream.ray_stories import await_running, finish
from tests.upstream.stories import by_name
from trimtab import Job, Pod
from trimtab.controllers.ray import RayCluster
from trimtab.testing import eventually

WORKERS, CLUSTER, SELF, NONE = "DeleteWorkers", "DeleteCluster", "DeleteSelf", "DeleteNone"
CRASHING = {"waiting": {"reason": "CrashLoopBackOff"}}


def _staged(of_cluster=3600, of_job=3600):
    return rules(rule(WORKERS), rule(CLUSTER, of_cluster), rule(SELF, of_job))


def _with_only_a_head(run):
    job = run(ray_job(**_staged()))
    await_running(job)
    finish(job)
    job.ray.await_workers(0)
    return job


def _delete_cluster(run, job):
    job.patch(**_staged(of_cluster=1))
    eventually(lambda: not run.cluster.list(RayCluster) and len(run.cluster.list(Pod)) == 1)


def job_with_deletion_rules(run):
    job = _with_only_a_head(run)
    yield "without workers"
    _delete_cluster(run, job)
    yield "without a cluster"
    job.patch(**_staged(1, 1))
    eventually(lambda: not run.cluster.list(Job) and not run.cluster.list(Pod))
    yield "gone"


def jobs_with_a_policy_for_each_outcome(run):
    good, bad = (run(ray_job(name, **by_outcome(CLUSTER, NONE))) for name in ("good", "bad"))
    for job, outcome in ((good, "SUCCEEDED"), (bad, "FAILED")):
        await_running(job)
        finish(job, outcome)
    eventually(lambda: run.cluster.names(RayCluster) == [bad.ray.name] and not good.ray.pods())
    yield "ended"


def jobs_with_wrong_options(run):
    autoscaled = {"rayClusterSpec": {"enableInTreeAutoscaling": True}}
    for name, spec in {
        "order": rules(rule(SELF), rule(CLUSTER, 9)),
        "twice": rules(rule(SELF), rule(SELF, 9)),
        "shutdown": rules(rule(SELF)) | {"shutdownAfterJobFinishes": True},
        "autoscaled": by_outcome(WORKERS, NONE) | autoscaled,
        "config": SIDECAR | {"submitterConfig": {"backoffLimit": 1}},
    }.items():
        run(ray_job(name, **spec)).await_state("ValidationFailed")
    yield "refused"


def sidecar_that_fails(run):
    options = {"jobId": "chosen", "rayClusterSpec": {"authOptions": {"mode": "token"}}}
    job = run(ray_job(**SIDECAR, **options, runtimeEnvYAML="env_vars:\n  A: b\n"))
    await_running(job)
    yield "running"
    set_sidecar(job.ray, exited(1))
    job.await_state("Failed", reason="SubmissionFailed")
    yield "sidecar failed"


def sidecar_that_loses_its_head(run):
    job = run(ray_job(**SIDECAR))
    await_running(job)
    head = job.ray.head()
    job.ray.set_pod_status(head, {})  # So that no exit code is seen before the pod has gone.
    run.cluster.delete(Pod, name_of(head))
    job.await_state("Failed", reason="AppFailed")
    yield "sidecar lost"


def sidecar_that_restarts(run):
    job = run(ray_job(**SIDECAR))
    await_running(job)
    set_sidecar(job.ray, CRASHING, restartCount=1, lastState=exited(1))
    job.ray.await_condition("HeadPodReady", "False")
    yield "restarted once"
    set_sidecar(job.ray, CRASHING, restartCount=2, lastState=exited(1))
    job.await_state("Failed", reason="SubmissionFailed")
    yield "sidecar failed"


def deletion_strategy_without_its_gate(run):
    run(ray_job(**_staged())).await_state("ValidationFailed")
    yield "refused"


def job_between_deletion_rules(run):
    job = _with_only_a_head(run)
    return lambda: _delete_cluster(run, job)


def running_sidecar(run):
    job = run(ray_job(**SIDECAR))
    await_running(job)
    return lambda: finish(job)


def sidecar_between_restarts(run):
    job = run(ray_job(**SIDECAR))
    await_running(job)
    set_sidecar(job.ray, CRASHING, restartCount=1, lastState=exited(1))
    return lambda: finish(job)


BY_DEFAULT = by_name(
    job_with_deletion_rules,
    jobs_with_a_policy_for_each_outcome,
    jobs_with_wrong_options,
    sidecar_that_fails,
    sidecar_that_loses_its_head,
)
WITH_GATES_OFF = by_name(deletion_strategy_without_its_gate)
IN_FLIGHT = job_between_deletion_rules, running_sidecar
CHILDREN = ()
DELIBERATE = [
    Deliberate(
        "A sidecar's job copies its cluster's status as it is when the job ends",
        r"(complete\.RayJob/.*sidecar.*|sidecar \w+\.RayJob/.*)\.status\.rayClusterStatus"
        r"\.(conditions\[HeadPodReady\]|head)\.\w+",
        lambda theirs, ours: True,
    )
]
