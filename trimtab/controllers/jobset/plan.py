"""From a JobSet and its Jobs to what should be done about them. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from trimtab import JSON, Job
from trimtab.controllers.jobset.child_jobs import ChildJobs, made_for
from trimtab.controllers.jobset.children import job_for, job_name, resumption
from trimtab.controllers.jobset.models import JobSet, ReplicatedJob, ReplicatedJobStatus
from trimtab.controllers.jobset.policies import apply_failure_policy, has_succeeded
from trimtab.controllers.jobset.status import StatusDraft

MAX_CREATES_PER_PASS = 500
"""Bounds a pass's time and memory. The pass that follows creates the next lot."""

Counts = Mapping[str, ReplicatedJobStatus]


@dataclass
class Plan:
    draft: StatusDraft
    delete: Sequence[Job] = ()
    needs_service_and_claims: bool = False
    create: Sequence[Job] = ()
    suspend: Sequence[Job] = ()
    resume: list[tuple[Job, JSON]] = field(default_factory=list)
    expires_in: float | None = None
    """Seconds until the JobSet itself is to be deleted."""


def decide(jobset: JobSet, jobs: Sequence[Job], now: datetime) -> Plan:
    spec = jobset.spec
    children = ChildJobs.of(jobset, jobs)
    counts = {each.name: children.count(each.name) for each in spec.replicated_jobs}
    draft = StatusDraft(jobset, counts.values(), now)
    if jobset.ending:
        return Plan(draft, delete=children.running, expires_in=_expires_in(jobset, now))

    plan = Plan(draft, delete=children.stale)
    up = sum(each.ready + each.succeeded for each in counts.values())
    if not spec.suspend and up == sum(each.replicas for each in spec.replicated_jobs):
        draft.all_ready()
    if children.failed:
        apply_failure_policy(jobset, children.failed, draft)
    elif has_succeeded(jobset, children.succeeded):
        draft.complete()
    else:
        _keep_running(jobset, children, counts, plan)
    if draft.status.terminal_state and not spec.suspend:
        _finish_starting(jobset, counts, draft)
    return plan


def _finish_starting(jobset: JobSet, counts: Counts, draft: StatusDraft) -> None:
    """The pass that started the Jobs may not have lived to say so, and no later one will."""
    draft.resume()
    spec = jobset.spec
    if spec.in_order and all(_has_started(each, counts) for each in spec.replicated_jobs):
        draft.start_in_order(done=True)


def _keep_running(jobset: JobSet, children: ChildJobs, counts: Counts, plan: Plan) -> None:
    spec = jobset.spec
    allowed = [each for each in spec.replicated_jobs if _dependencies_hold(jobset, each, counts)]
    in_order = spec.in_order and not spec.suspend
    if in_order:
        allowed = [each for each in allowed if not _has_started(each, counts)][:1]
        plan.draft.start_in_order(done=not allowed)

    plan.needs_service_and_claims = True
    blocking = spec.failure_policy and spec.failure_policy.restart_strategy == "BlockingRecreate"
    if not (blocking and children.stale):
        plan.create = list(islice(_missing(jobset, allowed, children.names), MAX_CREATES_PER_PASS))

    if spec.suspend:
        plan.suspend = [job for job in children.running if not job.suspended]
        plan.draft.suspend()
        return
    for replicated in allowed:
        waiting = (job for job in made_for(replicated.name, children.running) if job.suspended)
        plan.resume += [(job, resumption(job, replicated)) for job in waiting]
    if not (in_order and allowed):
        plan.draft.resume()


def _missing(jobset: JobSet, allowed: Sequence[ReplicatedJob], taken: set[str]) -> Iterator[Job]:
    for replicated in allowed:
        for index in range(replicated.replicas):
            if job_name(jobset.name, replicated.name, index) not in taken:
                yield job_for(jobset, replicated, index)


def _has_started(replicated: ReplicatedJob, counts: Counts) -> bool:
    count = counts[replicated.name]
    return count.ready + count.succeeded + count.failed == replicated.replicas


def _dependencies_hold(jobset: JobSet, replicated: ReplicatedJob, counts: Counts) -> bool:
    by_name = {each.name: each for each in jobset.spec.replicated_jobs}

    def holds(name: str, status: str) -> bool:
        if name not in by_name:
            return False
        if status == "Ready":
            return _has_started(by_name[name], counts)
        return counts[name].succeeded == by_name[name].replicas

    return all(holds(each.name, each.status) for each in replicated.depends_on)


def _expires_in(jobset: JobSet, now: datetime) -> float | None:
    ttl, ending = jobset.spec.ttl_seconds_after_finished, jobset.ending
    if ttl is None or ending is None or ending.last_transition_time is None:
        return None
    return ttl - (now - ending.last_transition_time).total_seconds()
