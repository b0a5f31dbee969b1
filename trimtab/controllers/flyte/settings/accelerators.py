"""How each class of accelerator is counted, and how its nodes are labelled."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from trimtab import JSON
from trimtab.controllers.flyte.settings.section import DashedSection, Texts, Toleration, as_map

ClassName = Literal["NVIDIA_GPU", "GOOGLE_TPU", "AMAZON_NEURON", "AMD_GPU", "HABANA_GAUDI"]


class DeviceClass(DashedSection):
    resource_name: str = ""
    device_node_label: str = ""
    partition_size_node_label: str = ""
    unpartitioned_node_selector_requirement: JSON | None = None
    unpartitioned_toleration: Toleration | None = None
    pod_template: JSON | None = None

    def over(self, below: "DeviceClass") -> "DeviceClass":
        return below.model_copy(update={name: value for name, value in self if value})


def _class(resource: str, **labels: Any) -> DeviceClass:
    return DeviceClass.model_construct(None, resource_name=resource, **labels)


USUAL_CLASSES: dict[ClassName, DeviceClass] = {
    "NVIDIA_GPU": _class("nvidia.com/gpu"),
    "GOOGLE_TPU": _class(
        "google.com/tpu",
        device_node_label="cloud.google.com/gke-tpu-accelerator",
        partition_size_node_label="cloud.google.com/gke-tpu-topology",
    ),
    "AMAZON_NEURON": _class("aws.amazon.com/neuron"),
    "AMD_GPU": _class("amd.com/gpu"),
    "HABANA_GAUDI": _class("habana.ai/gaudi"),
}

_BY_PREFIX = {
    "nvidia": ("A10", "A10G", "A100G", "B200", "GB200", "H100", "H200", "L4", "L40S"),
    "nvidia-tesla": ("A100", "K80", "M60", "P4", "P100", "T4", "V100"),
    "aws-neuron": ("INF1", "INF2", "TRN1", "TRN1N", "TRN2", "TRN2U"),
    "amd": ("MI100", "MI210", "MI250", "MI250X", "MI300A", "MI300X", "MI325X", "MI350X", "MI355X"),
}
USUAL_DEVICES = {
    **{name: f"{prefix}-{name.lower()}" for prefix, names in _BY_PREFIX.items() for name in names},
    "A100 80G": "nvidia-a100-80gb",
    "GAUDI1": "habana-gaudi-dl1",
    "H100 80G": "nvidia-h100-80gb",
    "H100 MEGA 80G": "nvidia-h100-mega-80gb",
    "L4_VWS": "nvidia-l4-vws",
    "RTX PRO 6000": "nvidia-rtx-pro-6000",
    "V5E": "tpu-v5-lite-podslice",
    "V5P": "tpu-v5p-slice",
    "V6E": "tpu-v6e-slice",
}
"""The value of the node label for each name that Flyte's SDK gives a device."""


def _in_capitals(given: object) -> object:
    names = as_map(given)
    return {k.upper(): v for k, v in names.items()} if isinstance(names, dict) else names


Devices = Annotated[Texts, AfterValidator(_in_capitals)]
DeviceClasses = Annotated[dict[ClassName, DeviceClass], BeforeValidator(_in_capitals)]
