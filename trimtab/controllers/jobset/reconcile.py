"""The JobSet reconcile: observe its Jobs, decide, write."""

from collections.abc import Iterable
from contextlib import suppress

from trimtab import (
    JSON,
    AlreadyExists,
    Context,
    Job,
    PersistentVolumeClaim,
    Requeue,
    Service,
    TerminalError,
)
from trimtab.controllers.jobset.children import claim_for, claim_templates, service_for
from trimtab.controllers.jobset.controller import jobsets
from trimtab.controllers.jobset.metrics import ENDINGS
from trimtab.controllers.jobset.models import JobSet
from trimtab.controllers.jobset.plan import Plan, decide
from trimtab.controllers.jobset.settings import JobSetSettings
from trimtab.controllers.jobset.validation import unsupported_features


@jobsets.reconcile
def reconcile(jobset: JobSet, ctx: Context) -> Requeue | None:
    if not ctx.settings(JobSetSettings).manages(jobset.spec.managed_by):
        return None
    if not jobset.ending and (lacking := "; ".join(map(str, unsupported_features(jobset)))):
        if jobset.spec.suspend:  # Or its author could keep it from being preempted.
            _suspend(ctx.owned(Job), ctx)
        problem = f"JobSet {jobset.key} is left untouched: {lacking}"
        raise TerminalError(problem, reason="UnsupportedFeature")
    plan = decide(jobset, ctx.owned(Job), ctx.now)

    _write_children(jobset, plan, ctx)
    updated = ctx.set_status(jobset, plan.draft.status)
    for reason, message, warning in plan.draft.events:
        ctx.event(updated, reason, message, warning=warning)
    if updated.ending and not jobset.ending:
        ctx.count(ENDINGS[updated.ending.type], jobset_name=jobset.name, namespace=jobset.namespace)

    if plan.expires_in is None:
        return None
    if plan.expires_in > 0:
        return Requeue(after=plan.expires_in)
    ctx.delete(updated, propagation="Foreground")
    return None


def _write_children(jobset: JobSet, plan: Plan, ctx: Context) -> None:
    _suspend(plan.suspend, ctx)  # First, so that no child that cannot be made holds it up.
    ctx.parallel(lambda job: ctx.delete(job, propagation="Foreground"), plan.delete)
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
        ctx.confirm_wanted()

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
