"""The decisions behind RestartJob, ElasticJobSet and InPlaceRestart."""

import pytest

from tests.jobset.driver import PREFIX
from tests.jobset.manifests import DEADLINE, in_place, jobset, replicated, restarting_jobs
from tests.unit.test_jobset_plan import NOW, again, failed, job, reasons, stored, succeeded
from tests.unit.test_jobset_validation import admitted
from trimtab import Job, Pod, merged
from trimtab.controllers.jobset import JobSet
from trimtab.controllers.jobset.admission import as_stored
from trimtab.controllers.jobset.gates import Gate
from trimtab.controllers.jobset.plan import decide
from trimtab.controllers.jobset.validation import creation_faults, update_faults

ON = frozenset(Gate)
JOB = "spec.replicatedJobs[0].template.spec"


def edited(job, **changes):
    return Job.from_json(merged(job.to_json(), changes))


def entry(js, name):
    return next(e for e in js.status.replicated_jobs_status if e.name == name).to_json()


def test_one_failure_is_one_restart_of_that_job_even_if_it_predates_the_gate():
    js = stored(restarting_jobs())
    jobs = [job(js), failed(js, index=1), succeeded(js, 1), job(js, 2)]
    plan = decide(js, jobs, NOW, ON)
    assert reasons(plan) == ["RestartJobFailurePolicyAction"]
    js = again(js, plan)
    assert entry(js, "w")["jobRestarts"] == entry(js, "w")["jobRestartsCountTowardsMax"] == [0, 1]
    assert (js.attempt, js.status.conditions, "jobRestarts" in entry(js, "spot")) == (0, [], False)

    plan = decide(js, jobs, NOW, ON)
    assert (plan.delete, plan.create, reasons(plan)) == ([jobs.pop(1)], [], [])
    (new,) = decide(again(js, plan), jobs, NOW, ON).create
    assert (new.name, new.labels[PREFIX + "job-restart-attempt"]) == ("a-w-1", "1")


@pytest.mark.parametrize(("position", "is_counted"), [(0, True), (1, False), (2, True)])
def test_restarts_of_jobs_and_of_the_jobset_share_the_maximum(position, is_counted):
    js = stored(restarting_jobs(), restartsCountTowardsMax=1)
    js = again(js, decide(js, [failed(js, index=1)], NOW, ON))
    plan = decide(js, [failed(js, position)], NOW, ON)
    assert (reasons(plan) == ["ReachedMaxRestarts"]) == is_counted


def test_a_job_whose_index_was_edited_is_reported():
    js = stored(restarting_jobs())
    odd = edited(failed(js), metadata={"labels": {PREFIX + "job-index": "7"}})
    plan = decide(js, [odd], NOW, ON)
    assert ("job-index" in str(plan.refusal), reasons(plan)) == (True, [])


def test_with_its_gate_off_a_jobset_keeps_its_counts_and_can_only_stop():
    js = stored(restarting_jobs(max_restarts=5))
    js = again(js, decide(js, [failed(js)], NOW, ON))
    jobs = [failed(js), job(js, index=1, active=1)]
    plan = decide(js, jobs, NOW)
    assert (plan.refusal.reason, plan.create, reasons(plan)) == ("UnsupportedFeature", (), [])
    assert entry(again(js, plan), "w")["jobRestarts"] == [1, 0]

    def after(**changes):
        return decide(JobSet.from_json(merged(js.to_json(), changes)), jobs, NOW)

    plan = after(spec={"suspend": True})
    assert (plan.suspend, reasons(plan)) == (jobs[1:], ["SuspendedJobs"])
    old = {"annotations": {DEADLINE: "5"}, "creationTimestamp": "2020-01-01T00:00:00Z"}
    assert reasons(after(metadata=old)) == ["DeadlineExceeded"]


@pytest.mark.parametrize(
    ("manifest", "field", "is_fatal"),
    [
        (restarting_jobs(replicas=1025), "spec.replicatedJobs[0].replicas", True),
        (in_place(completions=3), f"{JOB}.completions", True),
        (in_place(backoffLimit=6), f"{JOB}.backoffLimit", False),
        (
            in_place(podReplacementPolicy="TerminatingOrFailed"),
            f"{JOB}.podReplacementPolicy",
            False,
        ),
    ],
)
def test_what_a_gate_asks_of_a_spec_with_or_without_a_webhook(manifest, field, is_fatal):
    js = admitted(manifest)
    assert [fault.field for fault in creation_faults(js, {}, ON)] == [field]
    without = admitted(merged(manifest, {"spec": {"failurePolicy": None}}))
    assert [fault.field for fault in update_faults(js, without, ON)] == [field]
    assert list(update_faults(js, js, ON)) == []
    assert (field in str(decide(stored(manifest), [], NOW, ON).refusal)) == is_fatal


def sized(parallelism, completions, name="a", mode="Indexed", **spec):
    size = {"parallelism": parallelism, "completions": completions, "completionMode": mode}
    return jobset(name, replicated("w", job=size), **spec)


@pytest.mark.parametrize(
    ("size", "other", "gates", "faulty"),
    [
        ((3, 3), {}, ON, []),
        ((3, 3), {}, frozenset(), ["spec.replicatedJobs"]),
        ((3, 3), {"mode": "NonIndexed"}, ON, ["spec.replicatedJobs"]),
        ((3, 2), {}, ON, [f"{JOB}.completions"]),
        ((2, None), {}, ON, [f"{JOB}.completions"]),
        ((0, 0), {}, ON, [f"{JOB}.parallelism"]),
        ((11, 11), {"name": "n" * 51}, ON, ["spec.replicatedJobs[0].name"]),
        (
            (1, 1),
            {"coordinator": {"replicatedJob": "w", "podIndex": 1}},
            ON,
            ["spec.coordinator.podIndex"],
        ),
    ],
)
def test_which_resizes_are_admitted(size, other, gates, faulty):
    new, old = admitted(sized(*size, **other)), admitted(sized(2, 2, **other))
    assert [fault.field for fault in update_faults(new, old, gates)] == faulty


def test_running_jobs_are_resized_only_behind_the_gate():
    before, js = stored(sized(2, 2)), stored(sized(3, 3))
    jobs = [job(before)]
    patch = {"spec": {"parallelism": 3, "completions": 3}}
    assert decide(js, jobs, NOW, ON).resize == [(jobs[0], patch)]
    assert decide(js, [job(js)], NOW, ON).resize == []
    assert decide(stored(sized(2, 5)), jobs, NOW, ON).resize == []
    plan = decide(js, jobs, NOW)
    assert (plan.resize, list(plan.warnings)) == ((), ["FeatureGateDisabled"])


def pod(attempt, owner="job", **status):
    metadata = {"name": "p", "ownerReferences": [{"uid": owner, "controller": True}]}
    annotations = {PREFIX + "in-place-restart-attempt": str(attempt)}
    return Pod.from_json({"metadata": metadata | {"annotations": annotations}, "status": status})


@pytest.mark.parametrize(
    ("pods", "status", "outcome"),
    [
        ([pod(0)] * 3, {}, (None, None)),
        ([pod(0)] * 4, {}, (None, 0)),
        ([pod(0)] * 3 + [pod(0, owner="another")], {}, (None, None)),
        ([pod(0)] * 4 + [pod(9, owner="another")], {}, (None, 0)),
        ([pod(1)] * 4 + [pod(0, phase="Failed")], {}, (None, 1)),
        ([pod(0)] * 3 + [pod(1)], {"currentInPlaceRestartAttempt": 0}, (0, 0)),
        ([pod(1)], {"previousInPlaceRestartAttempt": 1}, (1, None)),
        ([pod(3)], {}, "ReachedMaxRestarts"),
        ([pod(0, initContainerStatuses=[{"restartCount": 3}])], {}, "ReachedMaxRestarts"),
        ([pod(0)] * 3 + [pod("-1")], {}, "PodAttemptInvalid"),
        ([pod(3)], {"restarts": 1}, (2, None)),
    ],
)
def test_what_the_agents_are_told(pods, status, outcome):
    js = stored(in_place(), **status)
    plan = decide(js, [edited(job(js), metadata={"uid": "job"})], NOW, ON, pods)
    told = plan.draft.status
    attempts = told.previous_in_place_restart_attempt, told.current_in_place_restart_attempt
    assert next(iter([*reasons(plan), *plan.warnings]), attempts) == outcome


def test_an_update_gets_only_the_defaults_that_are_stored():
    manifest = jobset("a", replicated("w"), failurePolicy={"rules": [{"action": "FailJobSet"}]})
    given, defaulted = JobSet.from_json(manifest), admitted(manifest)
    assert as_stored(given, defaulted).to_json() == defaulted.to_json()
    assert as_stored(given, given).to_json() == manifest
