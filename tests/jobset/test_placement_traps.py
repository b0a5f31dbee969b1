"""Exclusive placement when leaders fail, linger or move."""

from contextlib import suppress

import pytest

from tests.jobset.driver import HOLD, PREFIX, RELEASE, labels, name_of, uid
from tests.jobset.manifests import EXCLUSIVE, POOL, jobset, replicated
from trimtab import ApiError, NotFound, Pod, View
from trimtab.testing import eventually

INDEX = "batch.kubernetes.io/job-completion-index"


class Team:
    """Pods of one exclusive Job, made by hand so that a test decides where and when."""

    def __init__(self, run, cluster):
        self.cluster = cluster
        eventually(lambda: cluster.list(ServiceAccount))
        js = run(
            jobset("a", replicated("w", 2, replicas=2), annotations={EXCLUSIVE: POOL}, suspend=True)
        )
        self.metadata = js.job("w")["spec"]["template"]["metadata"]
        # Any lasting object will do as an owner. A real Job would delete pods it did not ask for.
        self.attempts = [self._owner(f"attempt-{number}") for number in range(2)]

    def _owner(self, name):
        body = self.cluster.create(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
        )
        return {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "name": name,
            "uid": uid(body),
            "controller": True,
        }

    def pod(self, index, *, attempt=1, node=None, annotations=None, **spec):
        metadata = {
            "generateName": f"a-w-0-{index}-",
            "labels": {k: v for k, v in self.metadata["labels"].items() if k.startswith(PREFIX)}
            | {INDEX: str(index)},
            "annotations": self.metadata["annotations"] | {INDEX: str(index)} | (annotations or {}),
            "ownerReferences": [self.attempts[attempt]],
        }
        containers = [{"name": "main", "image": "example.invalid/work"}]
        spec = {"containers": containers, "restartPolicy": "Never", "nodeName": node, **spec}
        return self.cluster.create(Pod(metadata=metadata, spec=spec).to_json())

    def touch(self, pod):
        self.cluster.patch(Pod, name_of(pod), {"metadata": {"annotations": {"touched": "yes"}}})


class ServiceAccount(View, version="v1"):
    pass


@pytest.fixture
def team(pools, run, cluster):
    yield Team(run, cluster)
    for name in cluster.names(Pod):
        with suppress(NotFound):
            cluster.patch(Pod, name, RELEASE)
            cluster.delete(Pod, name)


def denial(action):
    with pytest.raises(ApiError) as denied:
        action()
    assert denied.value.status == 403
    return str(denied.value)


def test_followers_follow_the_replacement_of_a_terminating_or_failed_leader(team, cluster, fleet):
    terminating = team.pod(0, node="red-1")
    cluster.patch(Pod, name_of(terminating), HOLD)
    cluster.delete(Pod, name_of(terminating))
    failed = team.pod(
        0, node="green-1", annotations={"trimtab/exit-code": "1", "trimtab/run-seconds": "0"}
    )
    eventually(lambda: cluster.get(Pod, name_of(failed))["status"]["phase"] == "Failed")
    assert "follower pod node selector not set" in denial(lambda: team.pod(1))

    team.pod(0, node="blue-1")
    follower = team.pod(1)
    assert follower["spec"]["nodeSelector"] == {POOL: "blue"}
    team.touch(failed)
    fleet.await_idle("jobset-placement")
    assert "deletionTimestamp" not in cluster.get(Pod, name_of(follower))["metadata"]


def test_pods_of_the_previous_attempt_are_neither_followed_nor_repaired(team, cluster, fleet):
    team.pod(0, attempt=0, node="red-1")
    old_follower = team.pod(1, attempt=0)
    assert "not scheduled" in denial(lambda: team.pod(1, nodeSelector={POOL: "red"}))

    leader = team.pod(0, node="blue-1")
    assert team.pod(1)["spec"]["nodeSelector"] == {POOL: "blue"}
    team.touch(leader)
    fleet.await_idle("jobset-placement")
    assert "deletionTimestamp" not in cluster.get(Pod, name_of(old_follower))["metadata"]


def test_all_followers_are_deleted_when_one_selects_another_pool(team, cluster, fleet):
    first = team.pod(0, node="red-1")
    stray = team.pod(1)
    cluster.patch(Pod, name_of(stray), HOLD)
    cluster.delete(Pod, name_of(first))
    team.pod(0, node="blue-1")

    evicted = eventually(
        lambda: (p := cluster.get(Pod, name_of(stray)))["metadata"]["deletionTimestamp"] and p
    )
    (condition,) = [c for c in evicted["status"]["conditions"] if c["type"] == "DisruptionTarget"]
    assert (condition["status"], condition["reason"]) == ("True", "ExclusivePlacementViolation")
    assert condition["message"] == "Pod violated JobSet exclusive placement policy"

    replacement = team.pod(1)
    fleet.maintenance.resync("jobset-placement")
    fleet.await_idle("jobset-placement")
    assert "deletionTimestamp" not in cluster.get(Pod, name_of(replacement))["metadata"]


def test_a_leader_on_an_unlabelled_node_has_its_followers_refused(team):
    team.pod(0, node="sandbox")
    assert f"has no label {POOL}" in denial(lambda: team.pod(1))


def test_a_negative_priority_is_left_out_of_the_labels(team, cluster):
    priority = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": -1}
    name = name_of(cluster.create(priority | {"metadata": {"generateName": "below-zero-"}}))
    low = eventually(lambda: team.pod(0, node="red-1", priorityClassName=name))
    assert PREFIX + "priority" not in labels(low)
    assert labels(team.pod(0, attempt=0, node="blue-1"))[PREFIX + "priority"] == "0"
