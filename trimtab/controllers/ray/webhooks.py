"""Admission: checks each author's rights, and refuses bad names if the settings ask."""

from collections.abc import Iterable

from trimtab import Fault, Invalid, Reader, Review
from trimtab.controllers.ray import rights
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.cluster.validation import duplicate_groups
from trimtab.controllers.ray.job import machine
from trimtab.controllers.ray.job.controller import jobs
from trimtab.controllers.ray.models import RayCluster, RayJob, RayService
from trimtab.controllers.ray.service.controller import services
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.vetting import name_faults

# Each is manual, since an object that waits for approval must still be suspended and deleted.
clusters.authorize(
    "rayclusters.ray.io",
    fields=rights.asked_by,
    begun=lambda cluster: bool(cluster.status.conditions or cluster.status.state),
    describe=rights.described,
    inherits=rights.origin_of,
    manual=True,
)(rights.check)
jobs.authorize(
    "rayjobs.ray.io",
    fields=rights.asked_by,
    begun=lambda job: job.state not in (machine.NEW, machine.INVALID),
    describe=rights.described,
    manual=True,
)(rights.check)
services.authorize(
    "rayservices.ray.io",
    fields=rights.asked_by,
    begun=lambda service: any(service.status.cluster_names),
    describe=rights.described,
    manual=True,
)(rights.check)


@clusters.validate(RayCluster, "vraycluster.kb.io")
def validate_cluster(cluster: RayCluster, review: Review[RayCluster]) -> None:
    _refuse(cluster, review, duplicate_groups(cluster.spec, "spec"))


@clusters.validate(RayJob, "vrayjob.kb.io")
def validate_job(job: RayJob, review: Review[RayJob]) -> None:
    _refuse(job, review)


@clusters.validate(RayService, "vrayservice.kb.io")
def validate_service(service: RayService, review: Review[RayService]) -> None:
    _refuse(service, review)


def _refuse(obj: rights.RayObject, reader: Reader, others: Iterable[Fault] = ()) -> None:
    """An object that predates the hooks must still be able to lose its finalizers."""
    applies = reader.settings(RaySettings).refuses_bad_names and not obj.terminating
    if applies and (faults := [*name_faults(obj), *others]):
        raise Invalid(faults)
