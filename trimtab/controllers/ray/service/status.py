"""A service's status. All pure."""

from collections.abc import Mapping, Sequence
from datetime import datetime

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
from trimtab.kinds import EndpointSlice

READY, UPGRADING = "Ready", "UpgradeInProgress"
_INITIALIZING, _INVALID = "Initializing", "ValidationFailed"

Applications = Mapping[str, ApplicationReport]


def rejected(service: RayService, message: str, now: datetime) -> ServiceStatus:
    old = service.status
    conditions = with_condition(old.conditions, condition(READY, False, _INVALID, message), now)
    return stamped(changed(old, conditions=conditions, service_status=None), old, service, now)


def status_of(
    service: RayService,
    plan: Plan,
    applications: Applications | None,
    slices: Sequence[EndpointSlice],
    now: datetime,
) -> ServiceStatus:
    """`applications` are those of the newest cluster, or `None` if it did not tell."""
    old, endpoints = service.status, _ready_pods(slices)
    conditions = old.conditions
    for each in (_readiness(old, endpoints), _upgrading(old, plan)):
        observed = changed(each, observed_generation=service.generation)
        conditions = with_condition(conditions, observed, now)

    def served(cluster: RayCluster | None, name: str | None) -> ServedStatus:
        if cluster is None:
            return ServedStatus(ray_cluster_name=name)
        known = ServedStatus(ray_cluster_name=cluster.name, ray_cluster_status=cluster.status)
        if cluster is not plan.newest:
            return known
        return changed(known, application_statuses=_statuses(old, cluster, applications))

    new = changed(
        old,
        conditions=conditions,
        service_status="Running" if endpoints else None,
        num_serve_endpoints=endpoints or None,
        active_service_status=served(plan.active, None),
        pending_service_status=served(plan.pending, plan.pending_name),
    )
    return stamped(new, old, service, now)


def _statuses(
    old: ServiceStatus, cluster: RayCluster, applications: Applications | None
) -> dict[str, ApplicationStatus]:
    if applications is None:
        earlier = old.active_service_status, old.pending_service_status
        return next(
            (s.application_statuses for s in earlier if s.ray_cluster_name == cluster.name), {}
        )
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


def _ready_pods(slices: Sequence[EndpointSlice]) -> int:
    """A pod with two addresses is in two slices."""
    return len(
        {
            endpoint["targetRef"].get("uid")
            for each in slices
            for endpoint in each.endpoints
            if endpoint.get("conditions", {}).get("ready") and endpoint.get("targetRef")
        }
    )


def _readiness(old: ServiceStatus, endpoints: int) -> Condition:
    if endpoints:
        return condition(READY, True, "NonZeroServeEndpoints", "At least one pod serves requests")
    before = old.condition(READY)
    if before is None or before.reason in (_INITIALIZING, _INVALID):
        return condition(READY, False, _INITIALIZING, "No pod has served requests yet")
    return condition(READY, False, "ZeroServeEndpoints", "No pod serves requests")


def _upgrading(old: ServiceStatus, plan: Plan) -> Condition:
    if plan.active and plan.pending:
        return condition(
            UPGRADING, True, "BothActivePendingClustersExist", "A new cluster is starting"
        )
    if plan.active:
        return condition(UPGRADING, False, "NoPendingCluster", "There is only the active cluster")
    before = old.condition(UPGRADING)
    if before is None or before.reason == _INITIALIZING:
        return condition(UPGRADING, False, _INITIALIZING, "The first cluster is starting")
    lost = condition(UPGRADING, False, "NoActiveCluster", "The active cluster is gone")
    return changed(lost, status="Unknown")
