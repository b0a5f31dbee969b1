"""Which run of a RayCronJob is due, and the RayJob that stands for it. All pure."""

from datetime import UTC, datetime
from typing import NamedTuple

from trimtab.controllers.ray.cron.grammar import parse_schedule, parse_zone
from trimtab.controllers.ray.job.scheduled import CRON_JOB_NAME, SCHEDULED_AT, run_name
from trimtab.controllers.ray.models import RayCronJob, RayJob


class Runs(NamedTuple):
    due: datetime | None
    missed_since: datetime | None
    """The first of the runs that `due` has overtaken."""
    upcoming: datetime | None
    """`None` if the schedule never fires."""


def runs_of(cron: RayCronJob, now: datetime) -> Runs:
    """A RayJob is named after its minute, so no minute has two runs."""
    schedule = parse_schedule(cron.spec.schedule, parse_zone(cron.spec.time_zone))
    launched = cron.status.last_schedule_time
    since, until = int((launched or cron.created_at).timestamp()), int(now.timestamp())
    first = schedule.first(since, _end_of_minute(since) if launched else since)
    if first is None or first > until:
        return Runs(None, None, _time(first))
    due = schedule.last(since, until) or first
    missed = first if _end_of_minute(first) < due else None
    return Runs(_time(due), _time(missed), _time(schedule.first(since, _end_of_minute(due))))


def job_for(cron: RayCronJob, moment: datetime) -> RayJob:
    metadata = {
        "name": run_name(cron, moment),
        "namespace": cron.namespace,
        "labels": {CRON_JOB_NAME: cron.name},
        "annotations": {SCHEDULED_AT: stamp(moment)},
    }
    return RayJob(metadata=metadata, spec=cron.spec.job_template)


def any_job_of(cron: RayCronJob) -> RayJob:
    """To check what all its runs have in common."""
    return job_for(cron, datetime.fromtimestamp(0, UTC))


def stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _end_of_minute(moment: int) -> int:
    return moment - moment % 60 + 59


def _time(moment: int | None) -> datetime | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC)
