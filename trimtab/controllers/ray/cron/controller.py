"""The RayCronJob controller. It does not watch its RayJobs, whose fate changes nothing for it."""

from collections.abc import Iterator

from trimtab import Controller, Permission
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.models import RayCronJob, RayJob
from trimtab.controllers.ray.settings import Gate, RaySettings


def _permissions(settings: RaySettings) -> Iterator[Permission]:
    if settings.has(Gate.CRON_JOB):
        yield Permission(RayJob, "get", "create")
        # Some clusters ask this of whoever sets blockOwnerDeletion.
        yield Permission(RayCronJob, "update", subresource="finalizers")


cron_jobs = Controller("ray-cron", RayCronJob, permissions=_permissions, parent=clusters)
