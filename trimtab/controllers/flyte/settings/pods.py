"""The section `plugins.k8s`."""

from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from trimtab import JSON
from trimtab.controllers.flyte.settings.accelerators import (
    USUAL_CLASSES,
    USUAL_DEVICES,
    DeviceClass,
    DeviceClasses,
    Devices,
)
from trimtab.controllers.flyte.settings.copilot import CoPilot
from trimtab.controllers.flyte.settings.section import (
    DashedSection,
    DurationOrZero,
    Quantity,
    Texts,
    Toleration,
    Tolerations,
)

_NO_EVICTION = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}


class K8s(DashedSection):
    unused = frozenset(
        {"send-object-events", "default-pod-template-resync", "delete-resource-on-finalize"}
        | {"update-base-backoff-duration", "update-backoff-retries"}
    )

    inject_finalizer: bool = False
    disable_inject_owner_references: bool = False
    default_labels: Texts = Field(default_factory=dict)
    default_annotations: Annotated[Texts, AfterValidator(_NO_EVICTION.__or__)] = _NO_EVICTION
    default_pod_template_name: str = ""

    default_env_vars: Texts = Field(default_factory=dict)
    default_env_vars_from_env: Texts = Field(default_factory=dict)
    default_env_from_configmaps: list[str] = Field(default_factory=list)
    default_env_from_secrets: list[str] = Field(default_factory=list)
    default_cpus: Quantity = "1"
    default_memory: Quantity = "1Gi"
    oom_memory_factor: float = Field(default=1, ge=1, le=10)
    oom_memory_limit: Quantity | None = None
    image_pull_policy: str = ""
    default_security_context: JSON | None = None
    default_pod_security_context: JSON | None = None
    default_pod_dns_config: JSON | None = None
    enable_host_networking_pod: bool | None = None

    scheduler_name: str = ""
    default_tolerations: Tolerations = Field(default_factory=list)
    default_node_selector: Texts = Field(default_factory=dict)
    default_affinity: JSON | None = None
    resource_tolerations: dict[str, Tolerations] = Field(default_factory=dict)
    add_tolerations_for_extended_resources: list[str] = Field(default_factory=list)
    interruptible_tolerations: Tolerations = Field(default_factory=list)
    interruptible_node_selector: Texts = Field(default_factory=dict)
    interruptible_node_selector_requirement: JSON | None = None
    non_interruptible_node_selector_requirement: JSON | None = None

    gpu_resource_name: str = "nvidia.com/gpu"
    gpu_device_node_label: str = "k8s.amazonaws.com/accelerator"
    gpu_partition_size_node_label: str = "k8s.amazonaws.com/gpu-partition-size"
    gpu_unpartitioned_node_selector_requirement: JSON | None = None
    gpu_unpartitioned_toleration: Toleration | None = None
    accelerator_devices: Devices = USUAL_DEVICES
    accelerator_device_classes: DeviceClasses = Field(default_factory=dict)

    co_pilot: CoPilot = CoPilot()

    image_pull_backoff_grace_period: DurationOrZero = 3 * 60
    create_container_error_grace_period: DurationOrZero = 3 * 60
    create_container_config_error_grace_period: DurationOrZero = 0
    pod_pending_timeout: DurationOrZero = 0

    @property
    def unnamed_device_class(self) -> DeviceClass:
        """For a task that only counts its GPUs. The other classes fall back on it."""
        return DeviceClass.model_construct(
            resource_name=self.gpu_resource_name,
            device_node_label=self.gpu_device_node_label,
            partition_size_node_label=self.gpu_partition_size_node_label,
            unpartitioned_node_selector_requirement=self.gpu_unpartitioned_node_selector_requirement,
            unpartitioned_toleration=self.gpu_unpartitioned_toleration,
        )

    @cached_property
    def device_classes(self) -> dict[object, DeviceClass]:
        return {
            name: self.accelerator_device_classes.get(name, usual)
            .over(usual)
            .over(self.unnamed_device_class)
            for name, usual in USUAL_CLASSES.items()
        }

    @property
    def device_resources(self) -> set[str]:
        classes = self.unnamed_device_class, *self.device_classes.values()
        return {each.resource_name for each in classes}

    @model_validator(mode="after")
    def _growth_has_a_limit(self) -> Self:
        if self.oom_memory_factor > 1 and not self.oom_memory_limit:
            raise ValueError("oom-memory-factor needs oom-memory-limit")
        return self
