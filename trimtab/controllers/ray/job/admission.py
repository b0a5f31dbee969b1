"""Admission of RayJobs: the author's rights, and the name if the settings ask."""

from trimtab import Review
from trimtab.controllers.ray import authorization
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.job import status as states
from trimtab.controllers.ray.job.controller import jobs
from trimtab.controllers.ray.models import RayJob
from trimtab.controllers.ray.validation import refuse_bad_names

jobs.authorize(
    "rayjobs.ray.io",
    fields=authorization.asked_by,
    begun=lambda job: job.state not in (states.NEW, states.INVALID),
    describe=authorization.described,
    manual=True,  # One that waits for approval must still be suspended and deleted.
)(authorization.check)


@clusters.validate(RayJob, "vrayjob.kb.io")
def validate_job(job: RayJob, review: Review[RayJob]) -> None:
    refuse_bad_names(job, review)
