"""What a RayJob owes to the RayCronJob that launched it."""

from trimtab import Context, is_dns_subdomain
from trimtab.controllers.ray.cron.runs import CRON_JOB_NAME, unrecorded
from trimtab.controllers.ray.models.cron import CronStatus, RayCronJob
from trimtab.controllers.ray.models.job import RayJob


def record_launch(job: RayJob, ctx: Context) -> None:
    """Call this before the job starts.

    The pass that created it may have died before it recorded the run. If the job then ran and was
    deleted, nothing would show that, and it would be launched again.
    """
    name = job.labels.get(CRON_JOB_NAME, "")
    cron = ctx.get(RayCronJob, name) if job.owner_uid and is_dns_subdomain(name) else None
    if cron and (moment := unrecorded(job, cron, ctx.now)):
        ctx.set_status(cron, CronStatus(last_schedule_time=moment))
