"""The JobSet reconcile: observe its Jobs, decide, write."""

from collections.abc import Iterable
from contextlib import suppress

from trimtab import (
    JSON,
    AlreadyExists,
    ApiError,
    Conflict,
    Context,
    Job,
    PersistentVolumeClaim,
    Requeue,
    Service,
)
from trimtab.controllers.jobset import deadline, in_place
from trimtab.controllers.jobset.children import claim_for, claim_templates, service_for
from trimtab.controllers.jobset.controller import jobsets, pods_by_jobset
from trimtab.controllers.jobset.gates import Gate
from trimtab.controllers.jobset.metrics import ENDINGS
from trimtab.controllers.jobset.models import JobSet
from trimtab.controllers.jobset.plan import Plan, decide
from trimtab.controllers.jobset.settings import JobSetSettings

RETRY_SECONDS = 10
_HOUR = 3600


@jobsets.reconcile
def reconcile(jobset: JobSet, ctx: Context) -> Requeue | None:
    settings = ctx.settings(JobSetSettings)
    if not settings.manages(jobset.spec.managed_by):
        return None
    jobs, gates = ctx.owned(Job), settings.gates
    follows_pods = Gate.IN_PLACE_RESTART in gates and in_place.is_used_by(jobset)
    pods = ctx.find(pods_by_jobset, jobset.name) if follows_pods else ()
    plan = decide(jobset, jobs, ctx.now, gates, pods)
    if plan.refusal and not (jobs or jobset.status.replicated_jobs_status):
        raise plan.refusal

    try:
        _write_children(jobset, plan, ctx)
    except ApiError as error:
        is_stopping = jobset.spec.suspend or deadline.seconds_of(jobset)
        if isinstance(error, Conflict) or jobset.ending or not is_stopping:
            raise
        # A child that cannot be written must hold up neither an eviction nor the deadline.
        plan = decide(jobset, jobs, ctx.now, gates, only_stop=True)
        _suspend(plan.suspend, ctx)
        _write_status(jobset, plan, ctx)
        if plan.deadline_in is None:
            raise
        ctx.event(jobset, "ReconcileFailed", str(error), warning=True, once_per=300)
        return Requeue(after=min(plan.deadline_in, RETRY_SECONDS))
    return _wake(_write_status(jobset, plan, ctx), plan, ctx)


def _write_status(jobset: JobSet, plan: Plan, ctx: Context) -> JobSet:
    updated = ctx.set_status(jobset, plan.draft.status)
    for reason, message, warning in plan.draft.events:
        ctx.event(updated, reason, message, warning=warning)
    for reason, message in plan.warnings.items():
        ctx.event(updated, reason, message, warning=True, once_per=_HOUR)
    if updated.ending and not jobset.ending:
        ctx.count(ENDINGS[updated.ending.type], jobset_name=jobset.name, namespace=jobset.namespace)
    return updated


def _wake(jobset: JobSet, plan: Plan, ctx: Context) -> Requeue | None:
    if plan.refusal and not jobset.ending:
        if plan.deadline_in is None:
            raise plan.refusal
        ctx.event(jobset, plan.refusal.reason, str(plan.refusal), warning=True, once_per=_HOUR)
    if plan.expires_in is not None and plan.expires_in <= 0:
        ctx.delete(jobset, propagation="Foreground")
        return None
    wait = plan.deadline_in or plan.expires_in
    return Requeue(after=wait) if wait else None


def _write_children(jobset: JobSet, plan: Plan, ctx: Context) -> None:
    _suspend(plan.suspend, ctx)  # First, so that no child that cannot be made holds it up.
    ctx.parallel(lambda job: ctx.delete(job, propagation="Foreground"), plan.delete)
    for patches in (plan.ttls, plan.resize):
        ctx.parallel(lambda change: ctx.patch(*change), patches)
    if plan.needs_service_and_claims:
        _create_missing(jobset, plan, ctx)
    ctx.parallel(lambda change: _resume(*change, ctx), plan.resume)


def _suspend(jobs: Iterable[Job], ctx: Context) -> None:
    ctx.parallel(lambda job: ctx.patch(job, {"spec": {"suspend": True}}), jobs)


def _create_missing(jobset: JobSet, plan: Plan, ctx: Context) -> None:
    needs_service = jobset.spec.dns_hostnames and not ctx.get(Service, jobset.subdomain)
    claims = [(claim_for(jobset, template), policy) for template, policy in claim_templates(jobset)]
    claims = [each for each in claims if not ctx.get(PersistentVolumeClaim, each[0].name)]
    if needs_service or claims or plan.create:
        ctx.confirm_current(jobset)  # Only its latest status tells which Jobs have had their run.

    if needs_service:
        with ctx.warn_on_error(jobset, "HeadlessServiceCreationFailed"), suppress(AlreadyExists):
            ctx.create(service_for(jobset))
    for claim, policy in claims:
        with ctx.warn_on_error(jobset, "PVCCreationFailed"):
            ctx.ensure(claim, owned=not policy.retains)
    with ctx.warn_on_error(jobset, "JobCreationFailed"):
        ctx.parallel(ctx.create, plan.create)


def _resume(job: Job, patch: JSON, ctx: Context) -> None:
    # The API server lets a Job's pod template change only if it has not started.
    ctx.set_status(job, {name: value for name, value in job.status.items() if name != "startTime"})
    ctx.patch(job, patch)
