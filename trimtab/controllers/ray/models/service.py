"""RayService."""

from datetime import datetime
from typing import Any

from pydantic import Field

from trimtab import Column, Model, Resource, go
from trimtab.controllers.ray.models.cluster import (
    EMPTY_CLUSTER,
    ClusterSpec,
    ClusterStatus,
    Conditioned,
    Manager,
    filling_in,
)
from trimtab.controllers.ray.models.templates import ServiceTemplate

INCREMENTAL = "NewClusterWithIncrementalUpgrade"


class UpgradeOptions(Model, open=True):
    """Any value can be stored here, so the reconcile checks them."""

    gateway_class_name: Any = None
    max_surge_percent: Any = 100
    """How much capacity the new cluster gains at a time, before the old one gives it up."""
    step_size_percent: Any = None
    """How much of the traffic moves at a time."""
    interval_seconds: Any = None
    """The time between two moves of traffic."""


class ServiceUpgrade(Model):
    type: str | None = None
    """`NewCluster`, `NewClusterWithIncrementalUpgrade`, or `None` to keep the cluster."""
    cluster_upgrade_options: UpgradeOptions | None = None


class ServiceSpec(Model):
    ray_cluster_config: ClusterSpec
    serve_config_v2: str | None = None
    """Ray Serve's config, as YAML."""
    serve_service: ServiceTemplate | None = None
    upgrade_strategy: ServiceUpgrade = Field(default_factory=ServiceUpgrade)
    exclude_head_pod_from_serve_svc: bool | None = None
    ray_cluster_deletion_delay_seconds: go.Int32 | None = Field(default=None, ge=0)
    """How long a replaced cluster has to finish its requests. 60 by default."""
    managed_by: Manager | None = None
    suspend: bool | None = None
    service_unhealthy_second_threshold: go.Int32 | None = None
    """Ignored."""
    deployment_unhealthy_second_threshold: go.Int32 | None = None
    """Ignored."""

    _lenient = filling_in("rayClusterConfig", EMPTY_CLUSTER)

    @property
    def is_incremental(self) -> bool:
        return self.upgrade_strategy.type == INCREMENTAL

    @property
    def gateway_class(self) -> str:
        options = self.upgrade_strategy.cluster_upgrade_options
        return str(options.gateway_class_name or "") if options else ""


class DeploymentStatus(Model):
    status: str | None = None
    message: str | None = None


class ApplicationStatus(DeploymentStatus):
    serve_deployment_statuses: dict[str, DeploymentStatus] = Field(default_factory=dict)


class ServedStatus(Model):
    ray_cluster_name: str | None = None
    ray_cluster_status: ClusterStatus = Field(default_factory=ClusterStatus)
    application_statuses: dict[str, ApplicationStatus] = Field(default_factory=dict)
    target_capacity: go.Int32 | None = None
    """The percentage of its replicas that Serve is to run here."""
    traffic_routed_percent: go.Int32 | None = None
    last_traffic_migrated_time: datetime | None = None


class ServiceStatus(Conditioned):
    service_status: str | None = None
    num_serve_endpoints: int | None = None
    active_service_status: ServedStatus = Field(default_factory=ServedStatus)
    pending_service_status: ServedStatus = Field(default_factory=ServedStatus)
    observed_generation: int | None = None
    last_update_time: datetime | None = None

    @property
    def cluster_names(self) -> list[str | None]:
        served = self.active_service_status, self.pending_service_status
        return [each.ray_cluster_name for each in served]


class RayService(Resource, group="ray.io", version="v1"):
    """Ray Serve applications, on a cluster that is replaced without downtime."""

    categories = ("all",)
    columns = (
        Column("service status", ".status.serviceStatus"),
        Column("num serve endpoints", ".status.numServeEndpoints"),
    )

    spec: ServiceSpec
    status: ServiceStatus = Field(default_factory=ServiceStatus)

    _lenient = filling_in("spec", {})


class AlphaRayService(RayService, group="ray.io", version="v1alpha1", kind="RayService"):
    deprecated = True
