"""RayService."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from trimtab import JSON, Column, Model, Resource, go
from trimtab.controllers.ray.models.cluster import (
    EMPTY_CLUSTER,
    MAX_INT32,
    ClusterSpec,
    ClusterStatus,
    Conditioned,
    Manager,
    filling_in,
)
from trimtab.controllers.ray.models.lenient import Lenient
from trimtab.controllers.ray.models.templates import ServiceTemplate

INCREMENTAL = "NewClusterWithIncrementalUpgrade"
Percentage = Annotated[int, Field(strict=True, ge=0, le=100)]


class UpgradeOptions(Lenient):
    """All but `max_surge_percent` must be given."""

    gateway_class_name: str = Field(default="", max_length=253)
    max_surge_percent: Percentage = 100
    """How much capacity the new cluster gains at a time, before the old one gives it up."""
    step_size_percent: Percentage = 0
    """How much of the traffic moves at a time."""
    interval_seconds: int = Field(default=0, strict=True, gt=0, le=MAX_INT32)

    @classmethod
    def __get_pydantic_json_schema__(cls, *given: object) -> JSON:
        """After a rollback, KubeRay counts on the CRD to fill this in."""
        surge = {"default": 100, "x-kubernetes-preserve-unknown-fields": True}
        return super().__get_pydantic_json_schema__(*given) | {
            "properties": {"maxSurgePercent": surge}
        }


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
    def upgrade_options(self) -> UpgradeOptions:
        return self.upgrade_strategy.cluster_upgrade_options or UpgradeOptions()

    @property
    def gateway_class(self) -> str:
        return self.upgrade_options.gateway_class_name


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

    def of(self, cluster: str) -> ServedStatus:
        """Empty, unless it is the active or the pending one."""
        served = self.active_service_status, self.pending_service_status
        return next((each for each in served if each.ray_cluster_name == cluster), ServedStatus())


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
