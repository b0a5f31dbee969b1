"""How a RayJob shows which run of a RayCronJob it is, and makes sure that the run is recorded."""

from datetime import UTC, datetime

from trimtab import Context, is_dns_subdomain
from trimtab.controllers.ray.models.cron import CronStatus, RayCronJob
from trimtab.controllers.ray.models.job import RayJob

CRON_JOB_NAME = "ray.io/cronjob-name"
SCHEDULED_AT = "ray.io/cronjob-scheduled-timestamp"


def run_name(cron: RayCronJob, moment: datetime) -> str:
    return f"{cron.name}-{int(moment.timestamp()) // 60}"


def record_launch(job: RayJob, ctx: Context) -> None:
    """Call this before the job starts.

    The pass that created it may have died before it recorded the run. If the job then ran and was
    deleted, nothing would show that, and it would be launched again.
    """
    name = job.labels.get(CRON_JOB_NAME, "")
    cron = ctx.get(RayCronJob, name) if job.owner_uid and is_dns_subdomain(name) else None
    if cron and (moment := unrecorded(job, cron, ctx.now)):
        ctx.set_status(cron, CronStatus(last_schedule_time=moment))


def unrecorded(job: RayJob, cron: RayCronJob, now: datetime) -> datetime | None:
    """The time of this run, if the status lacks it. Anyone can write a RayJob that claims one."""
    try:
        moment = datetime.fromisoformat(job.annotations.get(SCHEDULED_AT, "")).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    is_new = (cron.status.last_schedule_time or cron.created_at) < moment <= now
    is_its_own = job.owner_uid == cron.uid and job.name == run_name(cron, moment)
    return moment if is_new and is_its_own else None
