"""What workers need for RayClusters, beyond the watched kinds."""

from collections.abc import Iterator

from trimtab import ConfigMap, Permission, PersistentVolumeClaim, Pod, Secret
from trimtab.controllers.ray.cluster import rbac
from trimtab.controllers.ray.dashboard import dashboard_permissions
from trimtab.controllers.ray.kinds import Certificate, Issuer, Route
from trimtab.controllers.ray.models import RayCluster, RayJob, RayService
from trimtab.controllers.ray.scheduling import scheduler_of
from trimtab.controllers.ray.settings import Gate, RaySettings
from trimtab.kinds import NetworkPolicy


def permissions(settings: RaySettings) -> Iterator[Permission]:
    yield from rbac.GRANTED
    yield Permission(Pod, "create", "delete")
    yield Permission(Secret, "get", "create")
    yield Permission(ConfigMap, "get")
    yield Permission(RayCluster, "delete")
    yield Permission(RayJob, "get", "list")
    yield Permission(RayService, "get")
    yield Permission(Route, "get", "create")
    yield from scheduler_of(settings).permissions()
    yield from dashboard_permissions(settings)
    if settings.has(Gate.NETWORK_POLICY):
        yield Permission(NetworkPolicy, "create", "patch", "delete")
    if settings.has(Gate.EMBEDDED_STORAGE):
        yield Permission(PersistentVolumeClaim, "create", "patch")
    if settings.has(Gate.MTLS):
        yield Permission(Issuer, "create")
        yield Permission(Certificate, "create", "patch")
        yield Permission(Secret, "patch")
