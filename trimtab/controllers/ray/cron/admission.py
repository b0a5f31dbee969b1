"""Admission of RayCronJobs: the author needs the rights that each of its RayJobs would."""

from trimtab import Review
from trimtab.controllers.ray import authorization
from trimtab.controllers.ray.cron.controller import cron_jobs
from trimtab.controllers.ray.cron.runs import any_job_of
from trimtab.controllers.ray.models import RayCronJob


@cron_jobs.authorize(
    "raycronjobs.ray.io",
    fields=lambda cron: authorization.asked_by(any_job_of(cron)),
    begun=lambda cron: cron.status.last_schedule_time is not None,
    describe=lambda cron: authorization.described(any_job_of(cron)),
)
def check(cron: RayCronJob, review: Review[RayCronJob]) -> None:
    authorization.check(any_job_of(cron), review)
