"""Children under a ResourceQuota, and without owner references."""

import pytest

from tests.flyte import manifests
from tests.flyte.manifests import template
from tests.flyte.scenarios import store_token
from tests.flyte.tenants import WITH_SECRET
from trimtab import Pod, merged
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.flyte.kinds import JobSet
from trimtab.controllers.flyte.ownership import OWNER
from trimtab.kinds import ResourceQuota
from trimtab.testing import eventually

WAITING = "PhaseWaitingForResources"


@pytest.fixture(scope="module")
def overrides():
    """Passes are so rare that only a watch can bring the news in time."""
    return {
        "executor": {"requeueDuration": "10m"},
        "plugins": {"k8s": {"disable-inject-owner-references": True}},
    }


def limit(cluster, **hard):
    if cluster.exists(ResourceQuota, "q"):
        cluster.patch(ResourceQuota, "q", {"spec": {"hard": hard}})
    else:
        cluster.create(ResourceQuota(metadata={"name": "q"}, spec={"hard": hard}))

    def counted():
        status = cluster.get(ResourceQuota, "q")["status"]
        return status["hard"] == hard and status["used"].keys() == hard.keys()

    eventually(counted)


def await_waiting(action):
    eventually(lambda: action.status["pluginPhase"] == WAITING)
    return action.await_reason("Queued")["message"]


def refused_pods(api):
    lines = api.transport.send("GET", "/metrics", {}, None, 30).data.decode().splitlines()
    wanted = ("apiserver_request_total{", 'code="403"', 'resource="pods"', 'verb="POST"')
    return sum(float(line.split()[-1]) for line in lines if all(each in line for each in wanted))


@pytest.mark.parametrize("resource", ["pods", pytest.param("secrets", marks=pytest.mark.slow)])
def test_a_task_waits_for_room_and_uses_no_attempt(run, cluster, settle, resource):
    store_token(cluster.api)
    limit(cluster, **{resource: "0"})
    action = run(WITH_SECRET)
    message = f"exceeded quota: q, requested: {resource}=1, limited: {resource}=0"
    assert await_waiting(action) == message
    limit(cluster, **{resource: "1"})
    eventually(lambda: settle(action) or cluster.list(Pod))
    action.end_pod()
    action.await_success()
    assert (action.status["attempts"], action.status.get("systemFailures", 0)) == (1, 0)


@pytest.mark.slow
def test_tasks_that_wait_for_the_same_share_one_refusal(run, cluster, settle):
    limit(cluster, pods="0")
    actions = [run(template(), f"a{number}") for number in range(10)]
    for action in actions:
        await_waiting(action)
    before = refused_pods(cluster.api)
    assert before >= len(actions)
    for action in actions * 3:
        settle(action)
    assert refused_pods(cluster.api) - before < len(actions)


def test_a_task_that_can_never_fit_fails_at_once(run, cluster):
    limit(cluster, cpu="500m")
    action = run(template(metadata=manifests.retries(2)))
    assert "requested: cpu=1, limited: cpu=500m" in action.await_failure()
    assert (action.error[1], action.status["attempts"]) == ("ResourceRequestsExceedLimits", 1)


def test_another_refusal_is_still_a_failure(run):
    action = run(template(security_context={"run_as": {"k8s_service_account": "nobody"}}))
    assert "nobody" in action.await_failure()
    assert action.error == ("USER", "RuntimeFailure")


def test_a_pod_without_an_owner_is_followed_and_deleted(run, cluster, services):
    action = run(template())
    assert "ownerReferences" not in action.pod()["metadata"]
    action.start_pod()
    action.end_pod()
    action.await_success()
    (link,) = services.events.received[-1].log_info
    assert f"/{cluster.namespace}/r1-a0-0/" in link.uri
    eventually(lambda: action.get()["metadata"].get("labels"))
    cluster.delete(TaskAction, action.name)
    eventually(lambda: not cluster.list(Pod))


@pytest.mark.slow
def test_a_jobset_without_an_owner_is_followed_and_deleted(run, cluster, services):
    action = run(manifests.clustered(2))
    action.await_reason("Executing")
    assert "ownerReferences" not in cluster.get(JobSet, "r1-a0-0")["metadata"]
    names = [each.name for each in services.events.received[-1].log_info]
    assert names == ["Kubernetes Logs (rank-0)", "Kubernetes Logs (rank-1)"]
    cluster.delete(TaskAction, action.name)
    eventually(lambda: not cluster.list(JobSet))


def test_the_executors_pod_is_adopted_by_its_labels(run, cluster):
    action = run(template())
    action.await_reason("Queued")
    cluster.patch(
        Pod, action.pod()["metadata"]["name"], {"metadata": {"annotations": {OWNER: None}}}
    )
    action.start_pod()
    assert not action.status.get("systemFailures")


@pytest.mark.parametrize(
    "metadata",
    [{"labels": {"run": "another"}}, {"annotations": {OWNER: "r1-a0/of-an-earlier-namesake"}}],
)
def test_someone_elses_pod_of_that_name_is_left_alone(run, cluster, metadata):
    labels = {"project": "p", "domain": "d", "run": "r1", "action": "a0", "attempt": "1"}
    usual = {"name": "r1-a0-0", "labels": labels | {"flyte.org/managed": "true"}}
    spec = {"containers": [{"name": "main", "image": "example.invalid/work"}]}
    cluster.create(Pod(metadata=merged(usual, metadata), spec=spec))
    action = run(template())
    assert "belongs to someone else" in action.await_reason("Queued")["message"]
    cluster.delete(TaskAction, action.name)
    action.await_gone()
    assert "deletionTimestamp" not in cluster.get(Pod, "r1-a0-0")["metadata"]


def test_a_task_under_the_debugger_gets_its_probe(run):
    (container,) = run(template(), envVars={"_F_E_VS": "true"}).pod()["spec"]["containers"]
    assert container["readinessProbe"]["httpGet"]["port"] == 6060
