"""Gives up on a service that takes too long to serve its first request. All pure."""

import re
from datetime import datetime

from pydantic import TypeAdapter, ValidationError

from trimtab import Duration, Fault
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.models.service import RayService, ServedStatus, ServiceStatus
from trimtab.controllers.ray.service.status import (
    READY,
    is_initializing,
    upgrading,
    with_conditions,
)
from trimtab.controllers.ray.service.upgrade import Plan
from trimtab.controllers.ray.status import changed, condition

TIMED_OUT = "InitializingTimeout"
# A `Duration` may also have days and spaces, which KubeRay would refuse after a rollback.
_AS_IN_GO = re.compile(r"\+?(\d+|((\d+(\.\d*)?|\.\d+)(ns|[uµμm]s|[smh]))+)", re.ASCII)
_LONGEST_TEXT = 64
_SECONDS: TypeAdapter[float] = TypeAdapter(Duration)


def allowed_seconds(service: RayService) -> float | None:
    """`None` unless the annotation is there, and valid."""
    text = service.annotations.get(keys.INITIALIZING_TIMEOUT, "")
    if len(text) > _LONGEST_TEXT or not _AS_IN_GO.fullmatch(text):
        return None
    try:
        return _SECONDS.validate_python(text)
    except ValidationError:
        return None


def fault(service: RayService) -> Fault | None:
    if not service.annotations.get(keys.INITIALIZING_TIMEOUT) or allowed_seconds(service):
        return None
    problem = "must be a time above zero: whole seconds, or a duration such as 90s or 1h30m"
    return Fault(f"metadata.annotations.{keys.INITIALIZING_TIMEOUT}", problem)


def seconds_left(service: RayService, now: datetime) -> float | None:
    """`None` unless the clock is running."""
    status, allowed = service.status, allowed_seconds(service)
    ready = status.condition(READY)
    since = ready.last_transition_time if ready else None
    if not (allowed and since and is_initializing(status) and any(status.cluster_names)):
        return None
    return allowed - (now - since).total_seconds()


def has_timed_out(status: ServiceStatus) -> bool:
    ready = status.condition(READY)
    return ready is not None and ready.reason == TIMED_OUT


def explanation(service: RayService) -> str:
    return f"No pod served requests within {service.annotations[keys.INITIALIZING_TIMEOUT]}"


def timed_out(service: RayService, now: datetime) -> ServiceStatus:
    """It names no cluster any more. What Serve last said stays, since that often tells why."""

    def disowned(served: ServedStatus) -> ServedStatus:
        said = served.application_statuses
        return ServedStatus(application_statuses=said) if said else ServedStatus()

    old = service.status
    new = changed(
        old,
        active_service_status=disowned(old.active_service_status),
        pending_service_status=disowned(old.pending_service_status),
    )
    failed = condition(READY, False, TIMED_OUT, explanation(service))
    return with_conditions(service, new, [failed, upgrading(old, Plan())], now)
