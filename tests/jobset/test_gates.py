"""The gates, a Job's own TTL and the deadline, in a fleet, under either CRD."""

from types import SimpleNamespace

import pytest

from tests.jobset import manifests
from tests.jobset.driver import name_of, uid
from tests.jobset.manifests import ALL_GATES, DEADLINE, after, in_place, jobset, replicated
from tests.support.cache import the_cached
from tests.upstream import jobset_gate_stories as stories
from trimtab import ApiError, Job, Pod
from trimtab.controllers.jobset import JobSet
from trimtab.kinds import ResourceQuota
from trimtab.testing import eventually

pytestmark = pytest.mark.slow
AT_ONCE = {"ttlSecondsAfterFinished": 0}


@pytest.fixture(
    scope="module", params=["ours", pytest.param("upstream", marks=manifests.needs_upstream)]
)
def crd(request):
    return manifests.upstream_crd() if request.param == "upstream" else None


@pytest.fixture(scope="module")
def settings():
    return {"feature_gates": ALL_GATES}


@pytest.fixture
def creations(jobset_proxy, cluster):
    path = f"/namespaces/{cluster.namespace}/jobs"
    requests = jobset_proxy.requests
    return lambda: sum(r.method == "POST" and r.path.split("?")[0].endswith(path) for r in requests)


@pytest.mark.parametrize("story", stories.STORIES)
def test_the_stories_play(run, cluster, story):
    assert list(stories.STORIES[story](cluster))


@pytest.mark.parametrize("begin", stories.IN_FLIGHT)
def test_work_in_flight_rests_and_then_ends(run, cluster, fleet, jobset_proxy, settle, begin):
    end = begin(cluster)
    js = SimpleNamespace(name=cluster.names(JobSet)[0])
    settle(js)
    before = len(jobset_proxy.writes())
    settle(js)
    assert [each for each in jobset_proxy.writes()[before:] if cluster.namespace in each.path] == []
    end()


def test_a_container_that_keeps_crashing_fails_an_in_place_jobset(run):
    js = run(in_place(max_restarts=0))
    js.fail("w")
    js.await_condition("Failed", "ReachedMaxRestarts")


def test_a_job_that_its_ttl_removes_is_not_run_again(run, cluster, settle, creations):
    second = replicated("second", job=AT_ONCE, dependsOn=after("first", "Complete"))
    js = run(
        jobset("a", replicated("first", job=AT_ONCE), second, failurePolicy={"maxRestarts": 1})
    )
    js.complete("first")
    js.await_gone("first")
    js.job("second")
    settle(js)
    assert (js.count("first")["succeeded"], creations()) == (1, 2)

    js.fail("second")  # A restart runs everything again, and is counted.
    js.job("first", attempt=1)
    js.complete("first")
    js.fail("second", attempt=1)
    js.await_condition("Failed", "ReachedMaxRestarts")
    js.await_jobs(0)
    assert creations() == 4


def test_an_outdated_copy_of_a_jobset_runs_no_job_again(run, cluster, fleet, settle, creations):
    js = run(jobset("a", replicated("brief", job=AT_ONCE), replicated("long")))
    js.await_jobs(2)
    settle(js)
    copy = the_cached(fleet.store.redis, JobSet, cluster.namespace, js.name)
    outdated = copy.body
    js.complete("brief")
    js.await_gone("brief")
    settle(js)

    copy.replace_body(outdated)
    settle(js)
    assert creations() == 2


def test_a_job_that_came_with_its_ttl_loses_it_while_it_runs(run, cluster):
    js = run(jobset("a", replicated("w", job=AT_ONCE)))
    job = js.job("w")
    assert not job["metadata"].get("finalizers")
    assert cluster.patch(Job, name_of(job), {"spec": AT_ONCE})["spec"].items() >= AT_ONCE.items()
    eventually(lambda: "ttlSecondsAfterFinished" not in js.job("w")["spec"])
    assert uid(js.job("w")) == uid(job)
    js.complete("w")
    js.await_condition("Completed", "AllJobsCompleted")
    js.await_gone("w")


def test_the_deadline_waits_while_suspended_and_then_ends_the_jobset(run, cluster, settle):
    queued = run(jobset("queued", replicated("w"), annotations={DEADLINE: "2"}, suspend=True))
    queued.await_condition("Suspended", "SuspendedJobs")
    run(jobset("timer", replicated("w"), annotations={DEADLINE: "4"})).await_condition(
        "Failed", "DeadlineExceeded"
    )
    settle(queued)
    assert "terminalState" not in queued.status
    with pytest.raises(ApiError, match="whole number of seconds"):
        cluster.patch(JobSet, "queued", {"metadata": {"annotations": {DEADLINE: "1h"}}})
    cluster.patch(JobSet, "queued", {"spec": {"suspend": False}})
    queued.await_condition("Failed", "DeadlineExceeded")
    eventually(lambda: not cluster.list(Job) and not cluster.list(Pod))


def test_a_job_that_cannot_be_created_does_not_hold_up_the_deadline(run, cluster):
    quota = ResourceQuota(metadata={"name": "none"}, spec={"hard": {"count/jobs.batch": "0"}})
    cluster.create(quota)
    eventually(lambda: cluster.get(ResourceQuota, "none")["status"]["hard"])
    js = run(jobset("a", replicated("w"), annotations={DEADLINE: "3"}))
    js.await_condition("Failed", "DeadlineExceeded")
    assert cluster.events("JobCreationFailed")
