"""What workers need for RayJobs, beyond the watched kinds."""

from collections.abc import Iterator

from trimtab import Permission
from trimtab.controllers.ray.dashboard import dashboard_permissions
from trimtab.controllers.ray.models.job import RayJob
from trimtab.controllers.ray.scheduling import scheduler_of
from trimtab.controllers.ray.settings import Gate, RaySettings


def permissions(settings: RaySettings) -> Iterator[Permission]:
    yield from dashboard_permissions(settings)
    if settings.delete_finished_jobs or settings.has(Gate.DELETION_POLICY):
        yield Permission(RayJob, "delete")
    yield from scheduler_of(settings).permissions()
