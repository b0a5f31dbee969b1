"""The section `plugins.k8s`."""

from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from trimtab import JSON, parse_quantity
from trimtab.controllers.flyte.settings.section import DurationOrZero, Section, Texts

_NO_EVICTION = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}


def _quantity(text: str) -> str:
    if parse_quantity(text) is None:
        raise ValueError("must be a quantity such as 500m or 1Gi")
    return text


Quantity = Annotated[str, AfterValidator(_quantity)]


class K8s(Section):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))
    unused = frozenset(
        {"co-pilot", "send-object-events", "default-pod-template-resync"}
        | {"update-base-backoff-duration", "update-backoff-retries", "delete-resource-on-finalize"}
        | {"accelerator-devices", "accelerator-device-classes", "gpu-device-node-label"}
        | {"gpu-partition-size-node-label", "gpu-unpartitioned-node-selector-requirement"}
        | {"gpu-unpartitioned-toleration", "add-tolerations-for-extended-resources"}
    )

    inject_finalizer: bool = False
    disable_inject_owner_references: bool = False
    default_labels: Texts = Field(default_factory=dict)
    default_annotations: Annotated[Texts, AfterValidator(_NO_EVICTION.__or__)] = _NO_EVICTION
    default_pod_template_name: str = ""

    default_env_vars: Texts = Field(default_factory=dict)
    default_env_from_configmaps: list[str] = Field(default_factory=list)
    default_env_from_secrets: list[str] = Field(default_factory=list)
    default_cpus: Quantity = "1"
    default_memory: Quantity = "1Gi"
    gpu_resource_name: str = "nvidia.com/gpu"
    image_pull_policy: str = ""
    default_security_context: JSON | None = None
    default_pod_security_context: JSON | None = None
    default_pod_dns_config: JSON | None = None
    enable_host_networking_pod: bool | None = None

    scheduler_name: str = ""
    default_tolerations: list[JSON] = Field(default_factory=list)
    default_node_selector: Texts = Field(default_factory=dict)
    default_affinity: JSON | None = None
    resource_tolerations: dict[str, list[JSON]] = Field(default_factory=dict)
    interruptible_tolerations: list[JSON] = Field(default_factory=list)
    interruptible_node_selector: Texts = Field(default_factory=dict)
    interruptible_node_selector_requirement: JSON | None = None
    non_interruptible_node_selector_requirement: JSON | None = None

    image_pull_backoff_grace_period: DurationOrZero = 3 * 60
    create_container_error_grace_period: DurationOrZero = 3 * 60
    create_container_config_error_grace_period: DurationOrZero = 0
    pod_pending_timeout: DurationOrZero = 0
