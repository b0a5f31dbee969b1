"""What workers need for RayServices, beyond the watched kinds."""

from collections.abc import Iterator

from trimtab import Permission, Pod
from trimtab.controllers.ray.dashboard import dashboard_permissions
from trimtab.controllers.ray.service.kinds import Gateway, HTTPRoute
from trimtab.controllers.ray.settings import Gate, RaySettings


def permissions(settings: RaySettings) -> Iterator[Permission]:
    yield from dashboard_permissions(settings)
    yield Permission(Pod, "patch")
    if settings.has(Gate.INCREMENTAL_UPGRADE):
        for kind in (Gateway, HTTPRoute):
            yield Permission(kind, "get", "create", "patch", "delete")
