"""What is deleted once a job has ended, and when. All pure."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import combinations
from typing import NamedTuple

from trimtab import Fault
from trimtab.controllers.ray.models.job import DeletionRule, DeletionStrategy, Policy, RayJob
from trimtab.controllers.ray.settings import Gate, RaySettings

_PATH = "spec.deletionStrategy"
_BY_REACH: list[Policy] = ["DeleteWorkers", "DeleteCluster", "DeleteSelf"]
"""Each includes those before it."""


class Deletion(NamedTuple):
    due: Policy | None
    next_in: float | None


def decide(job: RayJob, settings: RaySettings, now: datetime) -> Deletion:
    age = (now - (job.status.end_time or job.created_at)).total_seconds()
    steps = [(policy, ttl) for policy, ttl in _steps(job, settings) if policy in _BY_REACH]
    return Deletion(
        max((policy for policy, ttl in steps if ttl <= age), key=_BY_REACH.index, default=None),
        min((ttl - age for _, ttl in steps if ttl > age), default=None),
    )


def faults(job: RayJob, settings: RaySettings) -> Iterator[Fault]:
    strategy = job.spec.deletion_strategy
    if strategy is None:
        return
    if not settings.has(Gate.DELETION_POLICY):
        yield Fault(_PATH, f"needs the gate {Gate.DELETION_POLICY}")
    elif misfits := strategy.misfits(_PATH):
        yield from misfits
    elif not strategy.deletion_rules:
        yield from _outcome_faults(job, strategy)
    elif strategy.on_success or strategy.on_failure:
        yield Fault(f"{_PATH}.deletionRules", "cannot be set beside onSuccess or onFailure")
    elif job.spec.shutdown_after_job_finishes:
        yield Fault(f"{_PATH}.deletionRules", "cannot be set beside shutdownAfterJobFinishes")
    else:
        yield from _rule_faults(job, strategy.deletion_rules)


def _steps(job: RayJob, settings: RaySettings) -> Iterator[tuple[Policy, int]]:
    """A strategy that is wrong deletes nothing, and does not stand in the way of a shutdown."""
    spec, ttl = job.spec, job.spec.ttl_seconds_after_finished
    if (strategy := spec.deletion_strategy) and not any(faults(job, settings)):
        for rule in strategy.deletion_rules:
            if _matches(rule, job):
                yield rule.policy, rule.condition.ttl_seconds
        by_outcome = {"SUCCEEDED": strategy.on_success, "FAILED": strategy.on_failure}
        if (chosen := by_outcome.get(job.status.job_status or "")) and chosen.policy:
            yield chosen.policy, ttl
            return
    if spec.shutdown_after_job_finishes and not job.borrows_cluster:
        yield "DeleteSelf" if settings.delete_finished_jobs else "DeleteCluster", ttl


def _matches(rule: DeletionRule, job: RayJob) -> bool:
    if rule.condition.job_status:
        return rule.condition.job_status == job.status.job_status
    return rule.condition.job_deployment_status == job.state


def _outcome_faults(job: RayJob, strategy: DeletionStrategy) -> Iterator[Fault]:
    for field, given in (("onSuccess", strategy.on_success), ("onFailure", strategy.on_failure)):
        at = f"{_PATH}.{field}.policy"
        if given is None or given.policy is None:
            yield Fault(at, "is needed, unless there are deletionRules")
        elif given.policy == "DeleteNone" and job.spec.shutdown_after_job_finishes:
            yield Fault(at, "cannot be DeleteNone beside shutdownAfterJobFinishes")
        else:
            yield from _policy_faults(job, given.policy, at)


def _rule_faults(job: RayJob, rules: list[DeletionRule]) -> Iterator[Fault]:
    ttls: dict[str, dict[Policy, int]] = defaultdict(dict)
    for position, rule in enumerate(rules):
        at, when = f"{_PATH}.deletionRules[{position}]", rule.condition
        yield from _policy_faults(job, rule.policy, f"{at}.policy")
        outcome = when.job_status or when.job_deployment_status
        if outcome is None or (when.job_status and when.job_deployment_status):
            yield Fault(f"{at}.condition", "needs either jobStatus or jobDeploymentStatus")
        elif rule.policy in ttls[outcome]:
            yield Fault(at, f"repeats {rule.policy} for {outcome}")
        else:
            ttls[outcome][rule.policy] = when.ttl_seconds
    for ending, ttl in ttls.items():
        for first, then in combinations([each for each in _BY_REACH if each in ttl], 2):
            if ttl[then] < ttl[first]:
                yield Fault(f"{_PATH}.deletionRules", f"for {ending}, {then} comes before {first}")


def _policy_faults(job: RayJob, policy: Policy, at: str) -> Iterator[Fault]:
    cluster = job.spec.ray_cluster_spec
    if job.borrows_cluster and policy in ("DeleteWorkers", "DeleteCluster"):
        yield Fault(at, f"cannot be {policy} with clusterSelector")
    elif policy == "DeleteWorkers" and cluster and cluster.autoscaled:
        yield Fault(at, f"cannot be {policy} with the autoscaler")
