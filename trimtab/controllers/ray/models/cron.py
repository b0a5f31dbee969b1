"""RayCronJob."""

from datetime import datetime

from pydantic import Field

from trimtab import Column, Model, Resource
from trimtab.controllers.ray.models.cluster import filling_in
from trimtab.controllers.ray.models.job import JobSpec


class CronSpec(Model):
    job_template: JobSpec
    schedule: str
    """Five cron fields, or a descriptor such as `@daily` or `@every 90m`."""
    time_zone: str | None = Field(default=None, min_length=1)
    """Such as `Asia/Taipei`. By default, the controller's own."""
    suspend: bool | None = None
    """Launch no more RayJobs. Those that exist go on."""


class CronStatus(Model):
    last_schedule_time: datetime | None = None


class RayCronJob(Resource, group="ray.io", version="v1"):
    """Launches a RayJob on a schedule."""

    categories = ("all",)
    columns = (
        Column("schedule", ".spec.schedule"),
        Column("timezone", ".spec.timeZone"),
        Column("last schedule", ".status.lastScheduleTime", "date"),
        Column("age", ".metadata.creationTimestamp", "date"),
        Column("suspend", ".spec.suspend", "boolean"),
    )

    spec: CronSpec
    status: CronStatus = Field(default_factory=CronStatus)

    _lenient = filling_in("spec", {"jobTemplate": {}, "schedule": ""})
