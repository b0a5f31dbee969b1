"""A service's status. All pure."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from trimtab import Condition, with_condition
from trimtab.controllers.ray.dashboard import ApplicationReport
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.models.service import (
    ApplicationStatus,
    DeploymentStatus,
    RayService,
    ServedStatus,
    ServiceStatus,
)
from trimtab.controllers.ray.service.upgrade import Plan
from trimtab.controllers.ray.status import changed, condition, stamped

READY, UPGRADING, ROLLING_BACK = "Ready", "UpgradeInProgress", "RollbackInProgress"
INITIALIZING, _INVALID, _SERVING = "Initializing", "ValidationFailed", "NonZeroServeEndpoints"

Applications = Mapping[str, ApplicationReport]


class Share(NamedTuple):
    capacity: int | None = None
    weight: int | None = None


@dataclass(frozen=True)
class Observed:
    """How a pass left a service. The mappings are by the name of a cluster."""

    plan: Plan
    applications: Mapping[str, Applications | None] = field(default_factory=dict)
    """For each that was asked. `None` if it did not tell."""
    shares: Mapping[str, Share] = field(default_factory=dict)
    in_use: Sequence[str] = ()
    """Clusters that a route may still lead to."""
    waiting: str = ""
    failed: bool = False


def is_news(service: RayService) -> bool:
    """Whether no operator has acted on this spec yet. Another may have chosen to ignore an edit."""
    ready = service.status.condition(READY)
    was_refused = ready is not None and ready.reason == _INVALID
    return was_refused or service.status.observed_generation != service.generation


def is_initializing(status: ServiceStatus) -> bool:
    """A refusal hides the reason of `Ready`. It is then known only until a cluster is active."""
    ready, upgrade = status.condition(READY), status.condition(UPGRADING)
    if ready and ready.reason == _INVALID:
        return upgrade is None or upgrade.reason == INITIALIZING
    return ready is None or ready.reason == INITIALIZING


def with_conditions(
    service: RayService, status: ServiceStatus, new: Iterable[Condition], now: datetime
) -> ServiceStatus:
    conditions = status.conditions
    for each in new:
        observed = changed(each, observed_generation=service.generation)
        conditions = with_condition(conditions, observed, now)
    return stamped(changed(status, conditions=conditions), service.status, service, now)


def without(status: ServiceStatus, *types: str) -> ServiceStatus:
    return changed(status, conditions=[c for c in status.conditions if c.type not in types])


def rejected(service: RayService, message: str, now: datetime) -> ServiceStatus:
    old = service.status
    conditions = with_condition(old.conditions, condition(READY, False, _INVALID, message), now)
    return stamped(changed(old, conditions=conditions, service_status=None), old, service, now)


def status_of(service: RayService, seen: Observed, endpoints: int, now: datetime) -> ServiceStatus:
    old, plan = service.status, seen.plan
    new = changed(
        old,
        service_status="Running" if endpoints else None,
        num_serve_endpoints=endpoints or None,
        active_service_status=_served(old, seen, plan.active, None, now),
        pending_service_status=_served(old, seen, plan.pending, plan.pending_name, now),
    )
    if not any(old.cluster_names):  # The time in which it was refused does not count as its start.
        new = without(new, READY)
    conditions = [_readiness(old, endpoints), upgrading(old, plan)]
    if seen.waiting:
        conditions = [
            each if each.reason == _SERVING else changed(each, message=seen.waiting)
            for each in conditions
        ]
    if plan.rolling_back:
        message = "The spec is no longer that of the pending cluster"
        conditions.append(condition(ROLLING_BACK, True, "DesiredClusterSpecChanged", message))
    elif old.holds(ROLLING_BACK):
        new = without(new, ROLLING_BACK)
    return with_conditions(service, new, conditions, now)


def _served(
    old: ServiceStatus, seen: Observed, cluster: RayCluster | None, name: str | None, now: datetime
) -> ServedStatus:
    if not (name := cluster.name if cluster else name):
        return ServedStatus()
    before, share = old.of(name), seen.shares.get(name, Share())
    moved_at = before.last_traffic_migrated_time
    if share.weight != before.traffic_routed_percent:
        moved_at = None if share.weight is None else now.replace(microsecond=0)
    served = ServedStatus(
        ray_cluster_name=name,
        target_capacity=share.capacity,
        traffic_routed_percent=share.weight,
        last_traffic_migrated_time=moved_at,
    )
    if cluster:
        served = changed(served, ray_cluster_status=cluster.status)
    if name not in seen.applications:
        return served
    told = seen.applications[name]
    statuses = before.application_statuses if told is None else _statuses(told)
    return changed(served, application_statuses=statuses)


def _statuses(applications: Applications) -> dict[str, ApplicationStatus]:
    return {
        name: ApplicationStatus(
            status=report.status,
            message=report.message or None,
            serve_deployment_statuses={
                part: DeploymentStatus(status=each.status, message=each.message or None)
                for part, each in report.deployments.items()
            },
        )
        for name, report in applications.items()
    }


def _readiness(old: ServiceStatus, endpoints: int) -> Condition:
    if endpoints:
        return condition(READY, True, _SERVING, "At least one pod serves requests")
    if is_initializing(old):
        return condition(READY, False, INITIALIZING, "No pod has served requests yet")
    return condition(READY, False, "ZeroServeEndpoints", "No pod serves requests")


def upgrading(old: ServiceStatus, plan: Plan) -> Condition:
    if plan.active and plan.pending:
        return condition(
            UPGRADING, True, "BothActivePendingClustersExist", "A new cluster is taking over"
        )
    if plan.active:
        return condition(UPGRADING, False, "NoPendingCluster", "There is only the active cluster")
    before = old.condition(UPGRADING)
    if before is None or before.reason == INITIALIZING:
        return condition(UPGRADING, False, INITIALIZING, "The first cluster is starting")
    lost = condition(UPGRADING, False, "NoActiveCluster", "The active cluster is gone")
    return changed(lost, status="Unknown")
