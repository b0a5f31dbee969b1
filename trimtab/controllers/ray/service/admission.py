"""Admission of RayServices: the author's rights, and the name if the settings ask."""

from trimtab import Review
from trimtab.controllers.ray import authorization
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.models import RayService
from trimtab.controllers.ray.service.controller import services
from trimtab.controllers.ray.validation import refuse_bad_names

services.authorize(
    "rayservices.ray.io",
    fields=authorization.asked_by,
    begun=lambda service: any(service.status.cluster_names),
    describe=authorization.described,
    manual=True,  # One that waits for approval must still be suspended and deleted.
)(authorization.check)


@clusters.validate(RayService, "vrayservice.kb.io")
def validate_service(service: RayService, review: Review[RayService]) -> None:
    refuse_bad_names(service, review)
