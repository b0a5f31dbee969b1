"""RayJob."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from trimtab import Column, Model, Resource, go
from trimtab.controllers.ray.models.cluster import ClusterSpec, ClusterStatus, Manager, filling_in
from trimtab.controllers.ray.models.lenient import Lenient
from trimtab.controllers.ray.models.templates import PodTemplate

K8S_JOB, HTTP, INTERACTIVE, SIDECAR = "K8sJobMode", "HTTPMode", "InteractiveMode", "SidecarMode"

Policy = Literal["DeleteCluster", "DeleteWorkers", "DeleteSelf", "DeleteNone"]


class DeletionCondition(Model):
    job_status: Literal["SUCCEEDED", "FAILED"] | None = None
    job_deployment_status: Literal["Failed"] | None = None
    ttl_seconds: go.Int32 = Field(default=0, ge=0)


class DeletionRule(Model):
    policy: Policy
    condition: DeletionCondition


class DeletionPolicy(Model):
    policy: Policy | None = None


class DeletionStrategy(Lenient):
    deletion_rules: list[DeletionRule] = Field(default_factory=list)
    on_success: DeletionPolicy | None = None
    on_failure: DeletionPolicy | None = None


class SubmitterConfig(Model):
    backoff_limit: go.Int32 | None = None


class JobSpec(Model):
    entrypoint: str | None = None
    runtime_env_yaml: str | None = Field(default=None, alias="runtimeEnvYAML")
    metadata: dict[str, str] = Field(default_factory=dict)
    job_id: str | None = None
    entrypoint_num_cpus: float | None = None
    entrypoint_num_gpus: float | None = None
    entrypoint_resources: str | None = None
    ray_cluster_spec: ClusterSpec | None = None
    cluster_selector: dict[str, str] = Field(default_factory=dict)
    """Names an existing cluster, under `ray.io/cluster`."""
    submission_mode: str = K8S_JOB
    submitter_pod_template: PodTemplate | None = None
    submitter_config: SubmitterConfig | None = None
    backoff_limit: go.Int32 = 0
    """Retries, each on a new cluster."""
    active_deadline_seconds: go.Int32 | None = None
    pre_running_deadline_seconds: go.Int32 | None = Field(default=None, ge=1)
    shutdown_after_job_finishes: bool | None = None
    ttl_seconds_after_finished: go.Int32 = 0
    suspend: bool | None = None
    managed_by: Manager | None = None
    deletion_strategy: DeletionStrategy | None = None

    @property
    def mode(self) -> str:
        return self.submission_mode or K8S_JOB


class RayTimes(Model):
    start_time: datetime | None = None
    end_time: datetime | None = None


class JobStatus(Model):
    job_deployment_status: str | None = None
    job_status: str | None = None
    """As Ray reports it."""
    job_id: str | None = None
    ray_cluster_name: str | None = None
    dashboard_url: str | None = Field(default=None, alias="dashboardURL")
    reason: str | None = None
    message: str | None = None
    start_time: datetime | None = None
    end_time: datetime | None = None
    succeeded: int = 0
    failed: int = 0
    ray_job_info: RayTimes = Field(default_factory=RayTimes)
    ray_cluster_status: ClusterStatus = Field(default_factory=ClusterStatus)
    job_status_check_failure_start_time: datetime | None = None
    observed_generation: int | None = None


class RayJob(Resource, group="ray.io", version="v1"):
    """One Ray job, on a cluster of its own or an existing one."""

    categories = ("all",)
    columns = (
        Column("job status", ".status.jobStatus"),
        Column("deployment status", ".status.jobDeploymentStatus"),
        Column("ray cluster name", ".status.rayClusterName"),
        Column("start time", ".status.startTime"),
        Column("end time", ".status.endTime"),
        Column("age", ".metadata.creationTimestamp", "date"),
    )

    spec: JobSpec
    status: JobStatus = Field(default_factory=JobStatus)

    _lenient = filling_in("spec", {})

    @property
    def state(self) -> str:
        return self.status.job_deployment_status or ""

    @property
    def borrows_cluster(self) -> bool:
        return bool(self.spec.cluster_selector)


class AlphaRayJob(RayJob, group="ray.io", version="v1alpha1", kind="RayJob"):
    deprecated = True
