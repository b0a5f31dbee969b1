"""A Job's own TTL, and the deadline of a JobSet."""

from datetime import timedelta

import pytest

from tests.jobset.manifests import DEADLINE, jobset, replicated
from tests.unit.test_jobset_gates import edited
from tests.unit.test_jobset_plan import NOW, again, failed, job, reasons, stored, succeeded
from trimtab import merged
from trimtab.controllers.jobset import JobSet, job_ttl
from trimtab.controllers.jobset.plan import decide
from trimtab.kube.conditions import timestamp

TTL = "ttlSecondsAfterFinished"
DONE = [{"type": "Complete", "status": "True"}]


def expiring(replicas=5, **spec):
    jobs = replicated("plain"), replicated("w", job={TTL: 0}, replicas=replicas)
    return stored(jobset("a", *jobs, **spec))


def test_a_job_gets_its_ttl_only_after_its_success_is_stored_and_is_then_not_made_again():
    js = expiring()
    assert not any(TTL in each.spec for each in decide(js, [], NOW).create)
    done = [succeeded(js), *(job(js, 1, index, conditions=DONE) for index in (0, 1, 3))]
    plan = decide(js, done, NOW)
    assert plan.ttls == []
    js = again(js, plan)
    assert js.condition(job_ttl.RECORD).message == "in attempt 0, by global index: 1-2,4"
    assert decide(js, done, NOW).ttls == [(each, {"spec": {TTL: 0}}) for each in done[1:]]

    plan = decide(js, [], NOW + timedelta(hours=1))
    assert [each.name for each in plan.create] == ["a-plain-0", "a-w-2", "a-w-4"]
    assert plan.draft.status.conditions == js.status.conditions
    rest = [succeeded(js), *(job(js, 1, index, conditions=DONE) for index in (2, 4))]
    assert reasons(decide(js, rest, NOW)) == ["AllJobsCompleted"]


def test_the_record_yields_to_a_restart_and_to_a_job_that_exists():
    js = expiring(1, failurePolicy={"maxRestarts": 1})
    js = again(js, decide(js, [succeeded(js, 1)], NOW))
    assert again(js, decide(js, [failed(js)], NOW)).condition(job_ttl.RECORD) is None
    assert again(js, decide(js, [job(js, 1)], NOW)).condition(job_ttl.RECORD) is None
    by_the_operator = JobSet.from_json(merged(js.to_json(), {"status": {"restarts": 1}}))
    assert len(decide(by_the_operator, [], NOW).create) == 2


def test_a_failed_job_keeps_until_the_jobset_has_ended():
    js = expiring(1)
    early = edited(failed(js, 1), spec={TTL: 0})
    assert decide(js, [early], NOW).ttls == [(early, {"spec": {TTL: None}})]
    plan = decide(js, [failed(js, 1)], NOW)
    assert plan.ttls == []
    assert decide(again(js, plan), [failed(js, 1)], NOW).ttls[0][1] == {"spec": {TTL: 0}}


def test_no_write_to_a_job_stands_before_the_jobsets_own_deletion():
    js = expiring(1, ttlSecondsAfterFinished=0)
    plan = decide(again(js, decide(js, [failed(js, 1)], NOW)), [failed(js, 1)], NOW)
    assert (plan.ttls, plan.expires_in) == ([], 0)


def test_a_ttl_that_someone_else_gave_a_job_is_heeded_too():
    js = expiring(1)
    js = again(js, decide(js, [edited(succeeded(js), spec={TTL: 60})], NOW))
    js = again(js, decide(js, [], NOW))
    assert [each.name for each in decide(js, [], NOW).create] == ["a-w-0"]


def test_a_ttl_that_is_no_number_is_left_for_the_server_to_refuse():
    js = stored(jobset("a", replicated("w", job={TTL: "soon"})))
    assert decide(js, [], NOW).create[0].spec[TTL] == "soon"


def at(seconds):
    return NOW + timedelta(seconds=seconds)


def limited(seconds="100", status=None, **spec):
    manifest = jobset("a", replicated("w"), annotations={DEADLINE: seconds}, **spec)
    created = {"metadata": {"creationTimestamp": timestamp(at(-1000))}}
    return stored(merged(manifest, created), **status or {})


def passed(js, seconds, suspend, jobs=()):
    js = JobSet.from_json(merged(js.to_json(), {"spec": {"suspend": suspend}}))
    plan = decide(js, jobs, at(seconds))
    return again(js, plan), plan


def test_the_deadline_adds_up_the_time_between_suspensions_and_over_restarts():
    js, plan = passed(limited(failurePolicy={"maxRestarts": 9}), 0, True)
    assert plan.deadline_in is None
    js, plan = passed(js, 500, False)
    assert plan.deadline_in == 100
    js, _ = passed(js, 530, True)
    js, plan = passed(js, 900, False)
    assert plan.deadline_in == 70
    js, plan = passed(js, 950, False, [failed(js)])
    assert (js.attempt, plan.deadline_in) == (1, 20)
    js, _ = passed(js, 951, False, [job(js)])
    assert passed(js, 960, False, [job(js)])[0].status == js.status
    assert passed(js, 970, False, [job(js)])[0].ending.reason == "DeadlineExceeded"
    assert passed(js, 999, False, [failed(js)])[0].ending.reason == "DeadlineExceeded"
    assert passed(js, 999, False, [succeeded(js)])[0].ending.type == "Completed"


def suspension(status, seconds):
    condition = {"type": "Suspended", "status": status, "reason": "r", "message": ""}
    return condition | {"lastTransitionTime": timestamp(at(seconds))}


def test_the_clock_is_worked_out_for_a_jobset_that_ran_without_one():
    began = decide(stored(jobset("a", replicated("w"))), [], NOW).draft.status.to_json()
    assert decide(limited("1010"), [], NOW).deadline_in == 1010
    assert decide(limited("1010", began), [], NOW).deadline_in == 10
    resumed = began | {"conditions": [suspension("False", -40)]}
    assert decide(limited("100", resumed), [], NOW).deadline_in == 60


@pytest.mark.parametrize(("status", "left"), [("True", 70), ("False", 80)])
def test_a_suspension_under_the_operator_is_not_counted(status, left):
    js, _ = passed(limited(), 0, False)
    conditions = [*js.status.to_json()["conditions"], suspension(status, 30)]
    assert decide(limited(status={"conditions": conditions}), [], at(50)).deadline_in == left


@pytest.mark.parametrize("text", ["", "0", "-5", "1h", "1.5", "9" * 5000])
def test_a_deadline_that_is_no_number_is_refused(text):
    plan = decide(limited(text), [], NOW)
    assert (DEADLINE in str(plan.refusal), plan.create) == (True, ())
