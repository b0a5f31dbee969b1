"""The statuses of a service on its way into suspension, and out of it. All pure.

`Suspending` is stored before anything is deleted. From then on the suspension runs to its end,
even if `spec.suspend` is taken back.
"""

from datetime import datetime

from trimtab import Condition
from trimtab.controllers.ray.models.service import RayService, ServedStatus, ServiceStatus
from trimtab.controllers.ray.service.status import (
    INITIALIZING,
    READY,
    ROLLING_BACK,
    UPGRADING,
    with_conditions,
    without,
)
from trimtab.controllers.ray.status import changed, condition

SUSPENDING, SUSPENDED = "Suspending", "Suspended"
_UNDER_WAY, _COMPLETE = "SuspendInProgress", "SuspendComplete"


def applies(service: RayService) -> bool:
    status = service.status
    return bool(service.spec.suspend) or status.holds(SUSPENDING) or status.holds(SUSPENDED)


def requested(service: RayService, now: datetime) -> ServiceStatus:
    emptied = changed(
        service.status,
        service_status=None,
        num_serve_endpoints=None,
        active_service_status=ServedStatus(),
        pending_service_status=ServedStatus(),
    )
    begun = condition(SUSPENDING, True, "SuspendRequested", "spec.suspend is true")
    idle = _idle(_UNDER_WAY, "The service is being suspended")
    return with_conditions(service, emptied, [begun, *idle], now)


def under_way(service: RayService, now: datetime) -> ServiceStatus:
    waiting = condition(SUSPENDING, True, _UNDER_WAY, "Waiting for its children to go")
    return with_conditions(service, service.status, [waiting], now)


def complete(service: RayService, now: datetime) -> ServiceStatus:
    message = "The service is suspended"
    ended = (
        condition(SUSPENDING, False, _COMPLETE, message),
        condition(SUSPENDED, True, _COMPLETE, message),
    )
    return with_conditions(service, service.status, [*ended, *_idle(_COMPLETE, message)], now)


def resumed(service: RayService, now: datetime) -> ServiceStatus:
    """`Ready` gets a new transition time, from which the initializing timeout counts."""
    message = "The service has been resumed"
    anew = [condition(each, False, INITIALIZING, message) for each in (READY, UPGRADING)]
    ended = condition(SUSPENDED, False, "RayServiceResumed", message)
    return with_conditions(service, without(service.status, READY, UPGRADING), [ended, *anew], now)


def _idle(reason: str, message: str) -> list[Condition]:
    return [condition(each, False, reason, message) for each in (READY, UPGRADING, ROLLING_BACK)]
