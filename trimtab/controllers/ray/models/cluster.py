"""RayCluster."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator
from pydantic.alias_generators import to_snake

from trimtab import JSON, Column, Condition, KeyedBy, Model, Resource, Rule, go, kinds
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.models.options import (
    CollectorOptions,
    EmbeddedStorage,
    HistoryOptions,
    NetworkOptions,
    TLSOptions,
)
from trimtab.controllers.ray.models.templates import (
    Container,
    Mount,
    PodTemplate,
    Quantity,
    Resources,
    ServiceTemplate,
    Variable,
)

MAX_INT32 = 2**31 - 1
_VERSION = re.compile(r"\s*v?(\d{1,9})\.(\d{1,9})")

Manager = Annotated[
    str,
    Rule("self == oldSelf", "cannot be changed"),
    Rule(
        f"self in ['{keys.OPERATOR}', 'kueue.x-k8s.io/multikueue']",
        f"must be {keys.OPERATOR} or kueue.x-k8s.io/multikueue",
    ),
]
EMPTY_CLUSTER: JSON = {"headGroupSpec": {"template": {}}}


def filling_in(field: str, empty: JSON) -> Any:
    """KubeRay's CRDs let an edit remove `field`, and such an object must still be deletable."""

    def fill(body: Any) -> Any:
        is_there = not isinstance(body, dict) or field in body or to_snake(field) in body
        return body if is_there else body | {field: empty}

    return model_validator(mode="before")(staticmethod(fill))


class Conditioned(Model):
    conditions: Annotated[list[Condition], KeyedBy("type")] = Field(default_factory=list)

    def condition(self, type: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == type), None)

    def holds(self, type: str) -> bool:
        return any(each.type == type and each.status == "True" for each in self.conditions)


class Group(Model):
    template: PodTemplate
    ray_start_params: dict[str, str] = Field(default_factory=dict)
    resources: dict[str, str] = Field(default_factory=dict)
    """What each node offers to Ray, in place of what its container's limits imply."""
    labels: dict[str, str] = Field(default_factory=dict)
    """For both the pod and the Ray node."""

    @property
    def ray(self) -> Container:
        return self.template.spec.containers[0]


class IngressOptions(Model):
    host: str | None = None
    path: str | None = None
    path_type: Literal["Exact", "Prefix", "ImplementationSpecific"] | None = None
    tls: list[kinds.IngressTLS] = Field(default_factory=list)


class HeadGroup(Group):
    service_type: str | None = None
    head_service: ServiceTemplate | None = None
    enable_ingress: bool | None = None
    ingress_options: IngressOptions = Field(default_factory=IngressOptions)


class ScaleStrategy(Model):
    workers_to_delete: list[str] = Field(default_factory=list)


class WorkerGroup(Group):
    group_name: str
    replicas: go.Int32 = 0
    min_replicas: go.Int32 = 0
    max_replicas: go.Int32 = MAX_INT32
    num_of_hosts: go.Int32 = 1
    """Pods in each replica, which come and go together."""
    suspend: bool | None = None
    scale_strategy: ScaleStrategy = Field(default_factory=ScaleStrategy)
    idle_timeout_seconds: go.Int32 | None = None
    priority: go.Int32 = 0

    @property
    def hosts(self) -> int:
        return max(self.num_of_hosts, 1)

    @property
    def wanted_replicas(self) -> int:
        return 0 if self.suspend else min(max(self.replicas, self.min_replicas), self.max_replicas)


class AutoscalerOptions(Model):
    version: Literal["v1", "v2"] | None = None
    upscaling_mode: Literal["Default", "Aggressive", "Conservative"] | None = None
    idle_timeout_seconds: go.Int32 | None = None
    image: str | None = None
    image_pull_policy: str | None = None
    command: list[str] = Field(default_factory=list)
    args: list[str] = Field(default_factory=list)
    resources: Resources | None = None
    security_context: kinds.SecurityContext | None = None
    env: list[Variable] = Field(default_factory=list)
    env_from: list[kinds.EnvFromSource] = Field(default_factory=list)
    volume_mounts: list[Mount] = Field(default_factory=list)


class Credential(Model):
    value: str | None = None
    value_from: kinds.EnvVarSource | None = None


class FaultTolerance(Model):
    backend: (
        Annotated[Literal["redis", "rocksdb"], Rule("self == oldSelf", "cannot be changed")] | None
    ) = None
    redis_address: str | None = None
    redis_username: Credential | None = None
    redis_password: Credential | None = None
    external_storage_namespace: str | None = None
    storage: EmbeddedStorage | None = None


class AuthOptions(Model):
    mode: Literal["disabled", "token"] | None = None
    secret_name: str | None = None
    enable_k8s_token_auth: bool | None = Field(default=None, alias="enableK8sTokenAuth")


class ClusterUpgrade(Model):
    type: Literal["Recreate", "None"] | None = None


class ClusterSpec(Model):
    ray_version: str | None = None
    head_group_spec: HeadGroup
    worker_group_specs: list[WorkerGroup] = Field(default_factory=list)
    head_service_annotations: dict[str, str] = Field(default_factory=dict)
    suspend: bool | None = None
    managed_by: Manager | None = None
    upgrade_strategy: ClusterUpgrade = Field(default_factory=ClusterUpgrade)
    enable_in_tree_autoscaling: bool | None = None
    autoscaler_options: AutoscalerOptions = Field(default_factory=AutoscalerOptions)
    gcs_fault_tolerance_options: FaultTolerance | None = None
    auth_options: AuthOptions | None = None
    network_policy: NetworkOptions | None = None
    tls_options: TLSOptions | None = None
    history_server_options: HistoryOptions | None = None

    @property
    def head(self) -> HeadGroup:
        return self.head_group_spec

    @property
    def active_groups(self) -> Sequence[WorkerGroup]:
        return [group for group in self.worker_group_specs if not group.suspend]

    @property
    def wanted_workers(self) -> int:
        return sum(group.wanted_replicas * group.hosts for group in self.worker_group_specs)

    @property
    def autoscaled(self) -> bool:
        return bool(self.enable_in_tree_autoscaling)

    @property
    def uses_kubernetes_tokens(self) -> bool:
        return bool(self.auth_options and self.auth_options.enable_k8s_token_auth)

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls_options and self.tls_options.enabled)

    @property
    def embedded_storage(self) -> EmbeddedStorage | None:
        options = self.gcs_fault_tolerance_options
        if options is None or options.backend != "rocksdb":
            return None
        return options.storage or EmbeddedStorage()

    @property
    def collector(self) -> CollectorOptions | None:
        options = self.history_server_options
        return options.collector_options if options else None

    def groups_at(self, path: str) -> Iterator[tuple[str, Group]]:
        """The head's and the workers', each with its place under the spec's own `path`."""
        yield f"{path}.headGroupSpec", self.head
        for position, group in enumerate(self.worker_group_specs):
            yield f"{path}.workerGroupSpecs[{position}]", group

    def ray_is_at_least(self, major: int, minor: int) -> bool:
        match = _VERSION.match(self.ray_version or "")
        return bool(match and (int(match[1]), int(match[2])) >= (major, minor))


class HeadInfo(Model):
    pod_name: str | None = None
    pod_ip: str | None = Field(default=None, alias="podIP")
    service_name: str | None = None
    service_ip: str | None = Field(default=None, alias="serviceIP")


class ClusterStatus(Conditioned):
    state: str | None = None
    reason: str | None = None
    state_transition_times: dict[str, datetime] = Field(default_factory=dict)
    head: HeadInfo = Field(default_factory=HeadInfo)
    endpoints: dict[str, str] = Field(default_factory=dict)
    desired_worker_replicas: int | None = None
    min_worker_replicas: int | None = None
    max_worker_replicas: int | None = None
    available_worker_replicas: int | None = None
    ready_worker_replicas: int | None = None
    desired_cpu: Quantity | None = Field(default=None, alias="desiredCPU")
    desired_memory: Quantity | None = None
    desired_gpu: Quantity | None = Field(default=None, alias="desiredGPU")
    desired_tpu: Quantity | None = Field(default=None, alias="desiredTPU")
    observed_generation: int | None = None
    last_update_time: datetime | None = None

    @property
    def is_written(self) -> bool:
        return bool(self.conditions or self.state or self.last_update_time)


class RayCluster(Resource, group="ray.io", version="v1"):
    """A Ray head, and groups of workers."""

    categories = ("all",)
    columns = (
        Column("desired workers", ".status.desiredWorkerReplicas", "integer"),
        Column("available workers", ".status.availableWorkerReplicas", "integer"),
        Column("cpus", ".status.desiredCPU"),
        Column("memory", ".status.desiredMemory"),
        Column("gpus", ".status.desiredGPU"),
        Column("tpus", ".status.desiredTPU", wide=True),
        Column("status", ".status.state"),
        Column("age", ".metadata.creationTimestamp", "date"),
        Column("head pod IP", ".status.head.podIP", wide=True),
        Column("head service IP", ".status.head.serviceIP", wide=True),
    )

    spec: ClusterSpec
    status: ClusterStatus = Field(default_factory=ClusterStatus)

    _lenient = filling_in("spec", EMPTY_CLUSTER)

    @property
    def origin_kind(self) -> str:
        kind = self.labels.get(keys.ORIGIN_KIND, "")
        return kind if kind in ("RayJob", "RayService") else "RayCluster"

    @property
    def wants_serve_service(self) -> bool:
        return keys.is_on(self.annotations, keys.WANTS_SERVE_SERVICE)

    @property
    def fault_tolerant(self) -> bool:
        by_annotation = keys.is_on(self.annotations, keys.FAULT_TOLERANT)
        return by_annotation or self.spec.gcs_fault_tolerance_options is not None

    @property
    def uses_redis(self) -> bool:
        return self.fault_tolerant and self.spec.embedded_storage is None


class AlphaRayCluster(RayCluster, group="ray.io", version="v1alpha1", kind="RayCluster"):
    deprecated = True
