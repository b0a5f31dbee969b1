"""The RayCronJob reconcile: launch the run that is due, record it, and wait for the next."""

from datetime import datetime

from trimtab import AlreadyExists, ApiError, Conflict, Context, Requeue, TerminalError
from trimtab.controllers.ray.cron.controller import cron_jobs
from trimtab.controllers.ray.cron.runs import job_for, runs_of, stamp
from trimtab.controllers.ray.cron.validation import INVALID, rejection_of
from trimtab.controllers.ray.models.cron import CronStatus, RayCronJob
from trimtab.controllers.ray.ownership import taken
from trimtab.controllers.ray.settings import RaySettings

RETRY_SECONDS = 10
_DAY = 86_400


@cron_jobs.reconcile
def reconcile(cron: RayCronJob, ctx: Context) -> Requeue | None:
    if rejection := rejection_of(cron, ctx.settings(RaySettings)):
        raise rejection
    if cron.spec.suspend:
        note = "No RayJob is launched while spec.suspend is true"
        ctx.event(cron, "SuspendedRayCronJob", note, once_per=_DAY, topic=str(cron.generation))
        return None
    due, missed_since, upcoming = runs_of(cron, ctx.now)
    if upcoming is None:
        problem = f"RayCronJob {cron.key} is invalid: spec.schedule: no date ever matches it"
        raise TerminalError(problem, reason=INVALID)

    if due:
        try:
            _launch(cron, due, ctx)
        except Conflict:
            raise
        except ApiError as error:  # A backoff could outlast the next run.
            ctx.event(cron, "FailedToCreateRayJob", str(error), warning=True, once_per=300)
            return Requeue(after=RETRY_SECONDS)
        if missed_since:
            note = f"Skipped the runs from {stamp(missed_since)} on, for that of {stamp(due)}"
            ctx.event(cron, "MissedSchedule", note, warning=True)
        ctx.set_status(cron, CronStatus(last_schedule_time=due))
    return Requeue(after=min((upcoming - ctx.now).total_seconds(), _DAY))


def _launch(cron: RayCronJob, moment: datetime, ctx: Context) -> None:
    # The cache may not show yet that the run was recorded, or the RayCronJob suspended or deleted.
    ctx.confirm_current(cron)
    job = ctx.ensure(ctx.for_author(job_for(cron, moment)))
    if job.owner_uid != cron.uid:
        raise AlreadyExists(taken(job, cron), 409)
