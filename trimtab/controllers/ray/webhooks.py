"""Refuses at once what a reconcile could only report. Registered only if the settings ask."""

from collections.abc import Iterable

from trimtab import Fault, Invalid, Review
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.cluster.validation import duplicate_groups
from trimtab.controllers.ray.models import RayCluster, RayJob, RayService
from trimtab.controllers.ray.vetting import name_faults


@clusters.validate(RayCluster, "vraycluster.kb.io")
def validate_cluster(cluster: RayCluster, review: Review[RayCluster]) -> None:
    _refuse(cluster, duplicate_groups(cluster.spec, "spec"))


@clusters.validate(RayJob, "vrayjob.kb.io")
def validate_job(job: RayJob, review: Review[RayJob]) -> None:
    _refuse(job)


@clusters.validate(RayService, "vrayservice.kb.io")
def validate_service(service: RayService, review: Review[RayService]) -> None:
    _refuse(service)


def _refuse(obj: RayCluster | RayJob | RayService, others: Iterable[Fault] = ()) -> None:
    """An object that predates the hooks must still be able to lose its finalizers."""
    if not obj.terminating and (faults := [*name_faults(obj), *others]):
        raise Invalid(faults)
