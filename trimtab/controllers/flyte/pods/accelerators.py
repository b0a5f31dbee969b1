"""What a task's `extended_resources` mean for its pod: a kind of device, and shared memory."""

import re

from flyteidl2.core.tasks_pb2 import GPUAccelerator, SharedMemory

from trimtab import JSON, parse_quantity
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import BadTask, Unsupported
from trimtab.controllers.flyte.pods.containers import primary_of
from trimtab.controllers.flyte.pods.layers import over_template
from trimtab.controllers.flyte.pods.placement import requiring, tolerating
from trimtab.controllers.flyte.settings.accelerators import DeviceClass

_SLICES = "platform.union.ai/gpu-partition-slices"
_CLASS_NAMES = {number: name for name, number in GPUAccelerator.DeviceClass.items()}


def device_class_of(attempt: Attempt) -> DeviceClass:
    k8s, wishes = attempt.settings.plugins.k8s, attempt.template.extended_resources
    if not wishes.HasField("gpu_accelerator"):
        return k8s.unnamed_device_class
    number, device = wishes.gpu_accelerator.device_class, wishes.gpu_accelerator.device
    # SDKs named a TPU this way before there were classes.
    name = "GOOGLE_TPU" if device.lower().startswith("tpu") else _CLASS_NAMES.get(number, number)
    if name not in k8s.device_classes:
        raise Unsupported(f"extended_resources.gpu_accelerator: there is no device class {name}")
    return k8s.device_classes[name]


def over_class_template(spec: JSON, attempt: Attempt, primary: str) -> JSON:
    template = (device_class_of(attempt).pod_template or {}).get("template", {})
    return over_template(template.get("spec", {}), spec, primary)


def on_its_device(spec: JSON, attempt: Attempt) -> JSON:
    """A pod that counts no device stays off the nodes that have one."""
    k8s, asked = attempt.settings.plugins.k8s, attempt.template.extended_resources.gpu_accelerator
    limits = (each.get("resources", {}).get("limits", {}) for each in spec["containers"])
    if all(k8s.device_resources.isdisjoint(each) for each in limits):
        return spec
    kind = device_class_of(attempt)
    if asked.device:
        label = k8s.accelerator_devices.get(asked.device.upper(), asked.device)
        spec = _on_nodes_with(spec, kind.device_node_label, label)
    if asked.partition_size:
        spec = _on_nodes_with(spec, kind.partition_size_node_label, asked.partition_size)
    if asked.unpartitioned:
        unlabelled = {"key": kind.partition_size_node_label, "operator": "DoesNotExist"}
        spec = requiring(spec, kind.unpartitioned_node_selector_requirement or unlabelled)
        spec = tolerating(spec, filter(None, [kind.unpartitioned_toleration]))
    return spec


def partition_labels(attempt: Attempt) -> dict[str, str]:
    size = attempt.template.extended_resources.gpu_accelerator.partition_size
    match = re.fullmatch(r"([0-9]+)g\.[0-9]+gb", size)
    return {_SLICES: match[1]} if match else {}


def add_shared_memory(spec: JSON, primary: str, asked: SharedMemory) -> None:
    volumes = spec.setdefault("volumes", [])
    mounts = primary_of(spec, primary).setdefault("volumeMounts", [])
    taken = {
        "mount_name": [each.get("name") for each in volumes],
        "mount_path": [each.get("mountPath") for each in mounts],
    }
    for field, others in taken.items():
        if getattr(asked, field) in ("", *others):
            raise BadTask(f"shared_memory.{field}: must be set, and not be in the pod already")
    if asked.size_limit and parse_quantity(asked.size_limit) is None:
        raise BadTask("shared_memory.size_limit: must be a quantity such as 1Gi")
    size = {"sizeLimit": asked.size_limit} if asked.size_limit else {}
    volumes.append({"name": asked.mount_name, "emptyDir": {"medium": "Memory", **size}})
    mounts.append({"name": asked.mount_name, "mountPath": asked.mount_path})


def _on_nodes_with(spec: JSON, key: str, value: str) -> JSON:
    toleration = {"key": key, "operator": "Equal", "value": value, "effect": "NoSchedule"}
    requirement = {"key": key, "operator": "In", "values": [value]}
    return tolerating(requiring(spec, requirement), [toleration])
