"""What is done under each operator with JobSet's gates on. The test acts as the in-pod agent."""

import pytest

from tests.jobset.driver import HOLD, PREFIX, RELEASE, Driver, labels, name_of, uid
from tests.jobset.manifests import DEADLINE, in_place, jobset, replicated, restarting_jobs
from trimtab import ApiError, Job, Pod
from trimtab.controllers.jobset import JobSet
from trimtab.testing import eventually


def started(cluster, manifest):
    js = Driver(cluster, manifest)
    await_ready(js)
    return js


def await_ready(js):
    for each in js.created["spec"]["replicatedJobs"]:
        eventually(lambda each=each: js.count(each["name"])["ready"] == each["replicas"])


def await_replaced(js, name, index, times):
    eventually(lambda: labels(js.job(name, index))[PREFIX + "job-restart-attempt"] == str(times))
    js.pods(name, index)
    await_ready(js)


def resize(js, parallelism, completions=None):
    size = {"parallelism": parallelism, "completions": completions or parallelism}
    js.update(lambda body: body["spec"]["replicatedJobs"][0]["template"]["spec"].update(size))


def await_pods(js, count):
    eventually(lambda: len(js.cluster.list(Pod)) == count)
    await_ready(js)


def report(js, attempt, positions=slice(None)):
    pods = sorted(js.cluster.list(Pod), key=name_of)[positions]
    js.annotate_pods(pods, {PREFIX + "in-place-restart-attempt": str(attempt)})


def await_attempts(js, previous, current):
    names = "previousInPlaceRestartAttempt", "currentInPlaceRestartAttempt"
    eventually(lambda: tuple(map(js.status.get, names)) == (previous, current))


def restart_job(cluster):
    js = started(cluster, restarting_jobs())
    yield "started"
    others = [uid(js.job("w", 0)), uid(js.job("leader"))]
    js.fail("w", index=1)
    await_replaced(js, "w", 1, 1)
    yield "one Job restarted"
    js.fail("spot")
    await_replaced(js, "spot", 0, 1)
    assert [uid(js.job("w", 0)), uid(js.job("leader"))] == others
    yield "one restarted uncounted"
    js.fail("leader")
    for name, index in (("w", 0), ("w", 1), ("spot", 0), ("leader", 0)):
        js.pods(name, index, attempt=1)
    await_replaced(js, "w", 1, 1)
    yield "all restarted"
    js.fail("w", attempt=1)
    js.await_condition("Failed", "ReachedMaxRestarts")
    js.await_jobs(1)
    yield "out of restarts"


def elastic(cluster):
    js = started(cluster, jobset("a", replicated("w", 2, replicas=2)))
    resize(js, 3)
    await_pods(js, 6)
    yield "grown"
    resize(js, 1)
    await_pods(js, 2)
    yield "shrunk"
    for size in ((2, 3), (0, 0)):
        with pytest.raises(ApiError, match="parallelism"):
            resize(js, *size)
    cluster.patch(JobSet, js.name, {"spec": {"suspend": True}})
    eventually(lambda: not cluster.list(Pod))
    resize(js, 2)
    cluster.patch(JobSet, js.name, {"spec": {"suspend": False}})
    await_pods(js, 4)
    yield "grown while suspended"
    for index in (0, 1):
        js.complete("w", index)
    js.await_condition("Completed", "AllJobsCompleted")
    with pytest.raises(ApiError, match="parallelism"):
        resize(js, 3)
    yield "completed"


def in_place_restart(cluster):
    with pytest.raises(ApiError, match="backoffLimit"):
        cluster.create(in_place(backoffLimit=3))
    js = started(cluster, in_place(max_restarts=1))
    report(js, 0, slice(3))
    yield "one pod is late"
    report(js, 0)
    await_attempts(js, None, 0)
    yield "all have arrived"
    report(js, 1, slice(1))
    await_attempts(js, 0, 0)
    yield "one pod has restarted"
    report(js, 1)
    await_attempts(js, 0, 1)
    yield "all have restarted"
    report(js, 2, slice(1))
    js.await_condition("Failed", "ReachedMaxRestarts")
    js.await_jobs(0)
    yield "out of restarts"


def job_ttl(cluster):
    """The TTL is too long to pass, since upstream would then run the Job again."""
    js = started(
        cluster, jobset("a", replicated("w", job={"ttlSecondsAfterFinished": 3600}, replicas=2))
    )
    yield "started"
    for index in (0, 1):
        js.complete("w", index)
    js.await_condition("Completed", "AllJobsCompleted")
    yield "completed"


STORIES = {each.__name__: each for each in (restart_job, elastic, in_place_restart, job_ttl)}

# Each of these leaves something in flight, and returns the function that sees it to its end.


def job_being_restarted(cluster):
    js = started(cluster, restarting_jobs())
    other = uid(js.job("w", 1))
    cluster.patch(Job, js.job_name("w"), HOLD)
    js.fail("w")
    eventually(
        lambda: (
            js.job("w")["metadata"]["finalizers"] == HOLD["metadata"]["finalizers"]
            and js.job("w")["metadata"]["deletionTimestamp"]
        )
    )

    def end():
        cluster.patch(Job, js.job_name("w"), RELEASE)
        await_replaced(js, "w", 0, 1)
        js.fail("w")
        await_replaced(js, "w", 0, 2)
        assert (js.count("w")["jobRestartsCountTowardsMax"], uid(js.job("w", 1))) == ([2, 0], other)

    return end


def grown_jobset(cluster):
    js = started(cluster, jobset("a", replicated("w")))
    resize(js, 3)
    await_pods(js, 3)

    def shrink():
        resize(js, 2)
        await_pods(js, 2)

    return shrink


def pods_half_restarted(cluster):
    js = started(cluster, in_place())
    report(js, 0)
    await_attempts(js, None, 0)
    report(js, 1, slice(2))
    await_attempts(js, 0, 0)

    def end():
        report(js, 1)
        await_attempts(js, 0, 1)

    return end


def half_done_under_a_deadline(cluster):
    jobs = replicated("w", job={"ttlSecondsAfterFinished": 3600}, replicas=2)
    js = started(cluster, jobset("timed", jobs, annotations={DEADLINE: "3600"}))
    js.complete("w")
    eventually(lambda: js.count("w")["succeeded"] == 1)
    first = uid(js.job("w"))

    def end():
        js.complete("w", 1)
        js.await_condition("Completed", "AllJobsCompleted")
        assert uid(js.job("w")) == first

    return end


IN_FLIGHT = (job_being_restarted, grown_jobset, pods_half_restarted, half_done_under_a_deadline)
