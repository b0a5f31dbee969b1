"""From a JobSet and its Jobs to what should be done about them. Pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from trimtab import JSON, Job, Pod, TerminalError
from trimtab.controllers.jobset import deadline, elastic, in_place, job_ttl
from trimtab.controllers.jobset.child_jobs import ChildJobs, made_for
from trimtab.controllers.jobset.children import job_for, job_name, resumption
from trimtab.controllers.jobset.gates import NO_GATES, Gate, Gates
from trimtab.controllers.jobset.models import JobSet, ReplicatedJob
from trimtab.controllers.jobset.ordering import Counts, dependencies_hold, has_started
from trimtab.controllers.jobset.policies import apply_failure_policy, has_succeeded
from trimtab.controllers.jobset.status import StatusDraft
from trimtab.controllers.jobset.validation import refusal_of

MAX_CREATES_PER_PASS = 500
"""Bounds a pass's time and memory. The pass that follows creates the next lot."""


@dataclass
class Plan:
    draft: StatusDraft
    delete: Sequence[Job] = ()
    needs_service_and_claims: bool = False
    create: Sequence[Job] = ()
    suspend: Sequence[Job] = ()
    ttls: Sequence[tuple[Job, JSON]] = ()
    resize: Sequence[tuple[Job, JSON]] = ()
    resume: list[tuple[Job, JSON]] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)
    """By reason. Each pass finds them again."""
    refusal: TerminalError | None = None
    """Why it may only be stopped."""
    deadline_in: float | None = None
    expires_in: float | None = None
    """Seconds until the JobSet itself is to be deleted."""


def decide(
    jobset: JobSet,
    jobs: Sequence[Job],
    now: datetime,
    gates: Gates = NO_GATES,
    pods: Sequence[Pod] = (),
    *,
    only_stop: bool = False,
) -> Plan:
    """With `only_stop`, as after a refusal, it may end or be suspended, and nothing is started."""
    spec = jobset.spec
    children = ChildJobs.of(jobset, jobs)
    counts = {each.name: children.count(each.name) for each in spec.replicated_jobs}
    draft = StatusDraft(jobset, counts.values(), now)
    if jobset.ending:
        expires_in = _expires_in(jobset, now)
        stays = expires_in is None or expires_in > 0
        ttls = list(job_ttl.changes(jobset, children.finished)) if stays else []
        return Plan(draft, delete=children.running, ttls=ttls, expires_in=expires_in)

    plan = Plan(
        draft,
        delete=children.stale,
        ttls=list(job_ttl.changes(jobset, children.running + children.finished)),
        refusal=refusal_of(jobset, gates) or children.refusal,
    )
    if spec.suspend:
        plan.suspend = [job for job in children.running if not job.suspended]
    up = sum(each.ready + each.succeeded for each in counts.values())
    if not spec.suspend and up == sum(each.replicas for each in spec.replicated_jobs):
        draft.all_ready()

    may_start = not (only_stop or plan.refusal)
    clock = deadline.clock_of(jobset, now)
    left = deadline.remaining(jobset, clock, now)
    if not children.failed and has_succeeded(jobset, children.succeeded):
        draft.complete()
    elif left is not None and left <= 0:
        draft.run_out_of_time()
    elif children.failed:
        apply_failure_policy(jobset, children.failed, draft, may_restart=may_start)
    elif may_start:
        _keep_running(jobset, children, counts, gates, plan)
        _follow_pods(jobset, children, pods, plan)

    has_ended = bool(draft.status.terminal_state)
    if has_ended and not spec.suspend:
        _finish_starting(jobset, counts, draft)
    if spec.suspend and not (may_start or has_ended):
        draft.suspend()
    has_restarted = draft.status.restarts != jobset.attempt
    draft.note(
        job_ttl.RECORD, None if has_restarted else job_ttl.record(jobset, children.succeeded)
    )
    if clock:
        draft.note(deadline.CLOCK, (clock.stopped(now) if has_ended else clock).condition)
        plan.deadline_in = None if has_ended else left
    return plan


def _finish_starting(jobset: JobSet, counts: Counts, draft: StatusDraft) -> None:
    """The pass that started the Jobs may not have lived to say so, and no later one will."""
    draft.resume()
    spec = jobset.spec
    if spec.in_order and all(has_started(each, counts) for each in spec.replicated_jobs):
        draft.start_in_order(done=True)


def _keep_running(
    jobset: JobSet, children: ChildJobs, counts: Counts, gates: Gates, plan: Plan
) -> None:
    spec = jobset.spec
    allowed = [each for each in spec.replicated_jobs if dependencies_hold(jobset, each, counts)]
    in_order = spec.in_order and not spec.suspend
    if in_order:
        allowed = [each for each in allowed if not has_started(each, counts)][:1]
        plan.draft.start_in_order(done=not allowed)

    plan.needs_service_and_claims = True
    blocking = spec.failure_policy and spec.failure_policy.restart_strategy == "BlockingRecreate"
    if not (blocking and children.stale):
        missing = _missing(jobset, allowed, children.names, gates)
        plan.create = list(islice(missing, MAX_CREATES_PER_PASS))
    _resize(jobset, children, gates, plan)

    if spec.suspend:
        plan.draft.suspend()
        return
    for replicated in allowed:
        waiting = (job for job in made_for(replicated.name, children.running) if job.suspended)
        plan.resume += [(job, resumption(job, replicated)) for job in waiting]
    if not (in_order and allowed):
        plan.draft.resume()


def _resize(jobset: JobSet, children: ChildJobs, gates: Gates, plan: Plan) -> None:
    resizes = list(elastic.resizes(jobset, children.running))
    if Gate.ELASTIC in gates:
        plan.resize = resizes
    elif resizes:
        plan.warnings["FeatureGateDisabled"] = (
            f"Job {resizes[0][0].name} keeps a size that differs from its template's, "
            f"because the feature gate {Gate.ELASTIC} is off"
        )


def _follow_pods(jobset: JobSet, children: ChildJobs, pods: Sequence[Pod], plan: Plan) -> None:
    if in_place.is_used_by(jobset):
        owners = {job.uid for job in children.running + children.finished}
        own = [pod for pod in pods if pod.owner_uid in owners]
        in_place.synchronize(jobset, own, plan.draft)
        if fault := next(in_place.pod_faults(own), None):
            plan.warnings["PodAttemptInvalid"] = fault


def _missing(
    jobset: JobSet, allowed: Sequence[ReplicatedJob], taken: set[str], gates: Gates
) -> Iterator[Job]:
    for replicated in allowed:
        for index in range(replicated.replicas):
            if job_name(jobset.name, replicated.name, index) not in taken:
                yield job_for(jobset, replicated, index, gates)


def _expires_in(jobset: JobSet, now: datetime) -> float | None:
    ttl, ending = jobset.spec.ttl_seconds_after_finished, jobset.ending
    if ttl is None or ending is None or ending.last_transition_time is None:
        return None
    return ttl - (now - ending.last_transition_time).total_seconds()
