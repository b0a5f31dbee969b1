"""What workers need for RayClusters, beyond the watched kinds."""

from collections.abc import Iterator

from trimtab import ConfigMap, Permission, Pod, Secret
from trimtab.controllers.ray.cluster import rbac
from trimtab.controllers.ray.kinds import Route
from trimtab.controllers.ray.models import RayJob, RayService
from trimtab.controllers.ray.scheduling import scheduler_of
from trimtab.controllers.ray.settings import RaySettings


def permissions(settings: RaySettings) -> Iterator[Permission]:
    yield from rbac.GRANTED
    yield Permission(Pod, "create", "delete")
    yield Permission(Secret, "get", "create")
    yield Permission(ConfigMap, "get")
    yield Permission(RayJob, "get")
    yield Permission(RayService, "get")
    yield Permission(Route, "get", "create")
    yield from scheduler_of(settings).permissions()
