"""What failed and succeeded Jobs mean for their JobSet. All pure."""

from collections.abc import Sequence
from datetime import UTC, datetime

import re2

from trimtab import Condition, Job
from trimtab.controllers.jobset import job_restarts
from trimtab.controllers.jobset.child_jobs import is_targeted
from trimtab.controllers.jobset.models import FailureRule, JobSet, SuccessPolicy
from trimtab.controllers.jobset.status import StatusDraft

_QUIET = re2.Options()
_QUIET.log_errors = False


def has_succeeded(jobset: JobSet, succeeded: Sequence[Job]) -> bool:
    policy = jobset.spec.success_policy or SuccessPolicy(operator="All")
    targets = policy.target_replicated_jobs
    replicas = (
        each.replicas for each in jobset.spec.replicated_jobs if not targets or each.name in targets
    )
    needed = 1 if policy.operator == "Any" else sum(replicas)
    return bool(succeeded) and sum(is_targeted(job, targets) for job in succeeded) >= needed


def apply_failure_policy(
    jobset: JobSet, failed: Sequence[Job], draft: StatusDraft, *, may_restart: bool
) -> None:
    policy = jobset.spec.failure_policy
    rule, matching = _first_matching_rule(policy.rules if policy else [], failed)
    first = min(matching, key=_failed_at)
    blame = f" (first failed job: {first.name})"
    if policy is None:
        return draft.fail("FailedJobs", "jobset failed due to one or more job failures" + blame)

    action = rule.action if rule else "RestartJobSet"
    message = f"applying {action} failure policy action{blame}"
    if action == "FailJobSet":
        return draft.fail("FailJobSetFailurePolicyAction", message)

    counted = action in ("RestartJobSet", "RestartJob")
    if counted and job_restarts.counted_restarts(jobset.status) >= policy.max_restarts:
        return draft.run_out_of_restarts(blame)
    if not may_restart:
        return None
    if action in job_restarts.ACTIONS:
        job_restarts.count_restart(jobset, first, draft.status, counted=counted)
        return draft.announce(action, message)
    reason = f"FailurePolicy_{rule.name}" if rule else "DefaultFailurePolicy"
    return draft.restart(action, reason, message, counted=counted)


def named_rules(rules: Sequence[FailureRule]) -> list[FailureRule]:
    return [
        rule.model_copy(update={"name": rule.name or f"failurePolicyRule{index}"})
        for index, rule in enumerate(rules)
    ]


def _first_matching_rule(
    rules: Sequence[FailureRule], failed: Sequence[Job]
) -> tuple[FailureRule | None, Sequence[Job]]:
    for rule in named_rules(rules):
        if matching := [job for job in failed if _matches(rule, job)]:
            return rule, matching
    return None, failed


def _matches(rule: FailureRule, job: Job) -> bool:
    failure = _failure(job)
    reasons, patterns = rule.on_job_failure_reasons, rule.on_job_failure_message_patterns
    return (
        is_targeted(job, rule.target_replicated_jobs)
        and (not reasons or failure.reason in reasons)
        and (not patterns or any(_is_found(pattern, failure.message) for pattern in patterns))
    )


def _is_found(pattern: str, message: str) -> bool:
    try:
        return re2.search(pattern, message, _QUIET) is not None
    except re2.error:
        return False


def _failure(job: Job) -> Condition:
    condition = job.true_condition("Failed")
    assert condition
    return condition


def _failed_at(job: Job) -> datetime:
    return _failure(job).last_transition_time or datetime.max.replace(tzinfo=UTC)
