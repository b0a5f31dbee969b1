"""What a RayJob deletes once it has ended."""

import pytest
import yaml

from tests.ray.building import DEFAULTS, NOW, ago, stored
from tests.ray.endings import by_outcome, rule, rules
from tests.ray.manifests import C, group, ray_job
from tests.test_docs import blocks_in
from trimtab import Job
from trimtab.controllers.ray import RayCluster
from trimtab.controllers.ray.job import deletion
from trimtab.controllers.ray.job.validation import rejection_of
from trimtab.controllers.ray.settings import RaySettings
from trimtab.testing import eventually

WORKERS, CLUSTER, SELF, NONE = "DeleteWorkers", "DeleteCluster", "DeleteSelf", "DeleteNone"
STAGED = rules(rule(SELF, 30), rule(WORKERS, 10), rule(CLUSTER, 20), rule(NONE, 15))
SHUTDOWN = {"shutdownAfterJobFinishes": True}
BORROWING = {"rayClusterSpec": None, "clusterSelector": {"ray.io/cluster": C}}
AUTOSCALED = {"rayClusterSpec": {"enableInTreeAutoscaling": True}}
GATE_OFF = RaySettings(feature_gates={"RayJobDeletionPolicy": False})
SUCCEEDED, FAILED, TIMED_OUT = (
    ("Complete", "SUCCEEDED"),
    ("Failed", "FAILED"),
    ("Failed", "RUNNING"),
)


def decided(spec, ending, age=0, settings=DEFAULTS):
    status = {"jobDeploymentStatus": ending[0], "jobStatus": ending[1], "endTime": ago(age)}
    return deletion.decide(stored(ray_job(**spec), status=status), settings, NOW)


@pytest.mark.parametrize(
    ("spec", "ending", "age", "due", "next_in"),
    [
        (STAGED, SUCCEEDED, 9, None, 1),
        (STAGED, SUCCEEDED, 10, WORKERS, 10),
        (STAGED, SUCCEEDED, 29, CLUSTER, 1),
        (STAGED, SUCCEEDED, 900, SELF, None),
        (STAGED, FAILED, 900, None, None),
        (rules(rule(CLUSTER, 0, "FAILED")), TIMED_OUT, 0, None, None),
        (rules(rule(CLUSTER, 0, "Failed")), TIMED_OUT, 0, CLUSTER, None),
        (rules(rule(WORKERS, 5, "Failed"), rule(CLUSTER, 0, "FAILED")), FAILED, 9, CLUSTER, None),
        (rules(rule(SELF)) | BORROWING, SUCCEEDED, 0, SELF, None),
        (by_outcome(CLUSTER, NONE), SUCCEEDED, 0, CLUSTER, None),
        (by_outcome(CLUSTER, NONE), FAILED, 0, None, None),
        (by_outcome(SELF, SELF), TIMED_OUT, 0, None, None),
        (by_outcome(WORKERS, SELF) | SHUTDOWN, SUCCEEDED, 0, WORKERS, None),
        (by_outcome(SELF, SELF) | SHUTDOWN, TIMED_OUT, 0, CLUSTER, None),
        (by_outcome(SELF, SELF) | SHUTDOWN | {"ttlSecondsAfterFinished": 7}, FAILED, 3, None, 4),
        (SHUTDOWN | BORROWING, SUCCEEDED, 0, None, None),
        ({}, SUCCEEDED, 900, None, None),
    ],
)
def test_what_is_due_and_when_the_next_step_is(spec, ending, age, due, next_in):
    assert rejection_of(stored(ray_job(**spec)), DEFAULTS) is None
    assert decided(spec, ending, age) == (due, next_in)


def test_the_setting_that_deletes_finished_jobs_applies_only_to_a_shutdown():
    settings = RaySettings(delete_finished_jobs=True)
    assert decided(SHUTDOWN, SUCCEEDED, 0, settings).due == SELF
    assert decided(rules(rule(CLUSTER)), SUCCEEDED, 0, settings).due == CLUSTER


@pytest.mark.parametrize(
    ("spec", "settings", "fault"),
    [
        (rules(rule(SELF)), GATE_OFF, "needs the gate RayJobDeletionPolicy"),
        (rules(), DEFAULTS, "onSuccess.policy: is needed"),
        ({"deletionStrategy": {"deletionRules": "all"}}, DEFAULTS, "Strategy.deletionRules: "),
        (rules(rule(SELF) | {"ttl": 5}), DEFAULTS, "deletionRules[0].ttl: is not a known field"),
        (by_outcome(SELF, None), DEFAULTS, "onFailure.policy: is needed"),
        (by_outcome(SELF, NONE) | SHUTDOWN, DEFAULTS, "cannot be DeleteNone"),
        (rules(rule(SELF)) | SHUTDOWN, DEFAULTS, "beside shutdownAfterJobFinishes"),
        (rules(rule(SELF), rule(SELF, 1)), DEFAULTS, "[1]: repeats DeleteSelf for SUCCEEDED"),
        (rules(rule(SELF), rule(WORKERS, 1)), DEFAULTS, "DeleteSelf comes before DeleteWorkers"),
        (rules({"policy": SELF, "condition": {}}), DEFAULTS, "[0].condition: needs either"),
        (rules(rule(CLUSTER)) | BORROWING, DEFAULTS, "with clusterSelector"),
        (by_outcome(WORKERS, SELF) | AUTOSCALED, DEFAULTS, "with the autoscaler"),
    ],
)
def test_a_wrong_strategy_is_named_deletes_nothing_and_stops_no_shutdown(spec, settings, fault):
    rejection = rejection_of(stored(ray_job(**spec)), settings)
    assert (rejection.reason, fault in str(rejection)) == ("InvalidRayJobSpec", True), rejection
    shuts_down = spec.get("shutdownAfterJobFinishes")
    assert decided(spec, SUCCEEDED, 900, settings).due == (CLUSTER if shuts_down else None)


def test_the_manuals_rules_keep_a_failed_jobs_head_for_an_hour():
    *_, example = map(yaml.safe_load, blocks_in("docs/ray-jobs.md", "yaml"))
    assert decided(example["spec"], FAILED) == (WORKERS, 3600)


@pytest.mark.slow
def test_rules_take_the_workers_then_the_cluster_then_the_job(run, cluster):
    def with_ttls(of_cluster, of_job):
        return rules(rule(WORKERS), rule(CLUSTER, of_cluster), rule(SELF, of_job))

    groups = {"workerGroupSpecs": [group("a"), group("b")]}
    job = run(ray_job(**with_ttls(3600, 3600), rayClusterSpec=groups))
    job.report("SUCCEEDED")
    ray, head = job.ray, job.ray.head()
    job.end_submitter()
    ray.await_workers(0)
    job.await_event("UpdatedRayCluster")
    assert ray.head()["metadata"]["uid"] == head["metadata"]["uid"]

    job.patch(**with_ttls(1, 3600))
    ray.await_gone()
    assert (job.status["jobDeploymentStatus"], cluster.names(Job)) == ("Complete", [job.name])

    job.patch(**with_ttls(1, 2))
    job.await_gone()
    eventually(lambda: not cluster.list(Job))


@pytest.mark.slow
def test_a_job_on_an_existing_cluster_deletes_only_itself(run, base, cluster):
    run(base)
    job = run(ray_job(**BORROWING, **rules(rule(SELF)), submissionMode="HTTPMode"))
    job.await_state("Running", jobStatus="RUNNING")
    job.report("SUCCEEDED")
    job.await_gone()
    assert cluster.names(RayCluster) == [C]
