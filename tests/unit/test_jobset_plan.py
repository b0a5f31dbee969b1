from datetime import UTC, datetime, timedelta

import pytest

from tests.jobset.driver import PREFIX
from tests.jobset.manifests import EXCLUSIVE, after, jobset, replicated
from trimtab import Job, Pod
from trimtab.controllers.jobset import JobSet
from trimtab.controllers.jobset.children import job_for, resumption
from trimtab.controllers.jobset.placement import topology
from trimtab.controllers.jobset.plan import MAX_CREATES_PER_PASS, decide
from trimtab.kube.conditions import timestamp
from trimtab.kube.merge_patch import merged

NOW = datetime(2030, 1, 1, tzinfo=UTC)
ALPHA = "alpha.jobset.sigs.k8s.io/"


def stored(manifest, **status):
    return JobSet.from_json(
        merged(manifest, {"metadata": {"namespace": "default", "uid": "u"}, "status": status})
    )


def job(js, position=0, index=0, **status):
    made = job_for(js, js.spec.replicated_jobs[position], index)
    return Job.from_json(made.to_json() | {"status": status})


def failed(js, position=0, index=0, *, reason="BackoffLimitExceeded", message="", ago=0):
    when = timestamp(NOW - timedelta(seconds=ago))
    condition = {"type": "Failed", "status": "True", "reason": reason, "message": message}
    return job(js, position, index, conditions=[condition | {"lastTransitionTime": when}])


def succeeded(js, position=0):
    return job(js, position, conditions=[{"type": "Complete", "status": "True"}])


def reasons(plan):
    return [event.reason for event in plan.draft.events]


def again(js, plan):
    return JobSet.from_json(js.to_json() | {"status": plan.draft.status.to_json()})


def test_the_job_key_is_the_hash_that_upstream_makes():
    js = stored(jobset("paralleljobs", replicated("workers")))
    assert job(js).labels[PREFIX + "job-key"] == "32d672edc82776df1fbf3120a8fc54a9192afa69"


def test_jobs_are_indexed_globally_and_within_their_group():
    js = stored(
        jobset(
            "a",
            replicated("x", replicas=2, groupName="g"),
            replicated("y", replicas=3),
            replicated("z", replicas=4, groupName="g"),
        )
    )
    labels = {key.removeprefix(PREFIX): value for key, value in job(js, 2, 1).labels.items()}
    assert (
        labels.items()
        >= {
            "global-replicas": "9",
            "job-global-index": "6",
            "group-name": "g",
            "group-replicas": "6",
            "job-group-index": "3",
            "replicatedjob-replicas": "4",
        }.items()
    )


def test_the_node_selector_strategy_pins_pods_and_a_replicated_jobs_topology_wins():
    own = {"template": {"metadata": {"annotations": {EXCLUSIVE: "rack"}}}}
    both = {EXCLUSIVE: "zone", ALPHA + "node-selector": "true"}
    made = job(stored(jobset("a", merged(replicated("w"), own), annotations=both)))
    pod = made.spec["template"]
    assert made.annotations[EXCLUSIVE] == pod["metadata"]["annotations"][EXCLUSIVE] == "rack"
    assert EXCLUSIVE not in made.labels
    assert pod["spec"]["nodeSelector"] == {ALPHA + "namespaced-job": "default_a-w-0"}
    assert pod["spec"]["tolerations"] == [
        {"key": ALPHA + "no-schedule", "operator": "Exists", "effect": "NoSchedule"}
    ]
    assert topology.topology_key(Pod(**pod)) is None


def test_a_leader_keeps_other_jobs_of_its_priority_out_of_its_domain():
    terms = topology.exclusive_terms(
        Pod(metadata={"labels": {PREFIX + "job-key": "k"}}, spec={"priority": 5}), "rack"
    )
    assert terms[1] == {
        "topologyKey": "rack",
        "namespaceSelector": {},
        "labelSelector": {
            "matchExpressions": [
                {"key": PREFIX + "job-key", "operator": "Exists"},
                {"key": PREFIX + "job-key", "operator": "NotIn", "values": ["k"]},
                {"key": PREFIX + "priority", "operator": "In", "values": ["5"]},
            ]
        },
    }


def test_failure_beats_success_and_the_oldest_failure_is_blamed():
    js = stored(jobset("a", replicated("w", replicas=3), successPolicy={"operator": "Any"}))
    plan = decide(js, [succeeded(js), failed(js, index=1, ago=1), failed(js, index=2, ago=9)], NOW)
    assert plan.draft.status.terminal_state == "Failed"
    assert plan.draft.events[0].message.endswith("(first failed job: a-w-2)")


def test_conditions_that_only_foretell_the_end_do_not_count():
    js = stored(jobset("a", replicated("w")))
    early = [{"type": type, "status": "True"} for type in ("FailureTarget", "SuccessCriteriaMet")]
    assert reasons(decide(js, [job(js, conditions=early)], NOW)) == []


@pytest.mark.parametrize(
    ("rule", "matches"),
    [
        ({}, True),
        ({"onJobFailureReasons": ["DeadlineExceeded"]}, False),
        ({"onJobFailureMessagePatterns": ["(unclosed", r"code \d+"]}, True),
        ({"onJobFailureMessagePatterns": ["(?=exit)"]}, False),
        ({"onJobFailureMessagePatterns": ["(a+)+$"]}, False),
        ({"onJobFailureMessagePatterns": ["code"], "targetReplicatedJobs": ["other"]}, False),
    ],
)
def test_a_rule_needs_all_three_of_its_lists_to_match(rule, matches):
    policy = {"maxRestarts": 1, "rules": [{"action": "FailJobSet", **rule}]}
    js = stored(jobset("a", replicated("w"), replicated("other"), failurePolicy=policy))
    plan = decide(js, [failed(js, message="exit code 42 " + "a" * 100 + "!")], NOW)
    assert reasons(plan)[0] == (
        "FailJobSetFailurePolicyAction" if matches else "DefaultFailurePolicy"
    )


def test_the_first_rule_wins_even_for_a_later_failure():
    rules = [
        {"name": "first", "action": "RestartJobSet", "targetReplicatedJobs": ["late"]},
        {"name": "second", "action": "FailJobSet"},
    ]
    policy = {"maxRestarts": 1, "rules": rules}
    js = stored(jobset("a", replicated("early"), replicated("late"), failurePolicy=policy))
    jobs = [failed(js, 0, ago=9), failed(js, 1)]
    plan = decide(js, jobs, NOW)
    assert reasons(plan) == ["FailurePolicy_first", "RestartJobSetFailurePolicyAction"]
    assert (list(plan.delete), list(plan.create)) == ([], [])

    following = decide(again(js, plan), jobs, NOW)
    assert (following.delete, following.create, reasons(following)) == (jobs, [], [])


def test_each_alpha_feature_that_slipped_past_admission_is_named():
    policy = {"restartStrategy": "InPlaceRestart", "rules": [{"action": "RestartJob"}]}
    js = stored(jobset("a", replicated("w"), failurePolicy=policy))
    strategy, action = str(decide(js, [], NOW).refusal).partition("waits: ")[2].split("; ")
    assert strategy.startswith("spec.failurePolicy.restartStrategy: InPlaceRestart needs")
    assert action.startswith("spec.failurePolicy.rules[0].action: RestartJob needs")


def test_suspension_creates_all_jobs_in_order_but_still_obeys_dependencies():
    in_order = {"startupPolicy": {"startupPolicyOrder": "InOrder"}}
    plan = decide(
        stored(jobset("a", replicated("x"), replicated("y"), suspend=True, **in_order)), [], NOW
    )
    assert (len(plan.create), reasons(plan)) == (2, ["SuspendedJobs"])
    chained = jobset(
        "a", replicated("x"), replicated("y", dependsOn=after("x", "Ready")), suspend=True
    )
    assert [made.name for made in decide(stored(chained), [], NOW).create] == ["a-x-0"]


def test_resuming_in_order_goes_one_at_a_time_and_is_reported_at_the_end():
    manifest = jobset(
        "a", replicated("x"), replicated("y"), startupPolicy={"startupPolicyOrder": "InOrder"}
    )
    paused = stored(merged(manifest, {"spec": {"suspend": True}}))
    jobs = [job(paused, 0), job(paused, 1)]
    js = stored(manifest, **decide(paused, jobs, NOW).draft.status.to_json())

    plan = decide(js, jobs, NOW)
    assert ([each.name for each, _ in plan.resume], reasons(plan)) == (
        ["a-x-0"],
        ["InOrderStartupPolicyInProgress"],
    )
    done = decide(
        again(js, plan), [job(js, 0, ready=1), job(js, 1, ready=1)], NOW + timedelta(hours=1)
    )
    assert reasons(done) == ["InOrderStartupPolicyCompleted", "ResumeJobs"]
    in_progress = done.draft.status.conditions[1]
    assert (in_progress.status, in_progress.last_transition_time) == ("False", NOW)


@pytest.mark.parametrize(("end", "state"), [(succeeded, "Completed"), (failed, "Failed")])
def test_a_jobset_that_ends_before_its_start_was_saved_is_not_left_starting(end, state):
    unsaved = [
        {"type": type, "status": "True", "reason": "Earlier", "message": ""}
        for type in ("Suspended", "StartupPolicyInProgress")
    ]
    manifest = jobset("a", replicated("w"), startupPolicy={"startupPolicyOrder": "InOrder"})
    js = stored(manifest, conditions=unsaved)
    conditions = decide(js, [end(js)], NOW).draft.status.conditions
    assert {c.type for c in conditions if c.status == "True"} == {state, "StartupPolicyCompleted"}


def test_resuming_does_not_repeat_a_toleration_that_the_server_has_tidied():
    js = stored(jobset("a", replicated("w", pod={"tolerations": [{"key": "k", "value": ""}]})))
    live = Job(spec={"template": {"spec": {"tolerations": [{"key": "k"}]}}})
    patch = resumption(live, js.spec.replicated_jobs[0])
    assert patch["spec"]["template"]["spec"] == {"tolerations": [{"key": "k"}]}


def test_the_ttl_runs_from_the_terminal_condition():
    js = stored(jobset("a", replicated("w"), ttlSecondsAfterFinished=60))
    finished = again(js, decide(js, [succeeded(js)], NOW))
    assert decide(finished, [], NOW + timedelta(seconds=45)).expires_in == 15


def test_a_huge_jobset_is_created_a_part_at_a_time():
    js = stored(jobset("a", replicated("w", replicas=2**31 - 1)))
    assert len(decide(js, [], NOW).create) == MAX_CREATES_PER_PASS
