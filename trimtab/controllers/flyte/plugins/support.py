"""Tasks that would run as a pod, but not as their authors meant. Pure."""

from flyteidl2.core.tasks_pb2 import GPUAccelerator

from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import Unsupported

POD_TYPES = ("container", "python", "raw-container", "sidecar")
_POD_PLUGINS = ("pod", "container", "sidecar")
_PLUGINS_OF_FLYTE = ("ray", "spark", "dask", "pytorch", "tensorflow", "mpi")
_RESOURCES = {
    "GOOGLE_TPU": "google.com/tpu",
    "AMAZON_NEURON": "aws.amazon.com/neuron",
    "AMD_GPU": "amd.com/gpu",
    "HABANA_GAUDI": "habana.ai/gaudi",
}


def check_type(attempt: Attempt) -> None:
    """For a task that no other plugin takes. Only a plugin would read its `custom`."""
    type, template = attempt.action.spec.task_type, attempt.template
    chosen = attempt.settings.tasks.task_plugins.default_for_task_types.get(type)
    if chosen in _POD_PLUGINS:
        return
    known = [each for each in (type, template.type) if each in _PLUGINS_OF_FLYTE]
    if known or (type not in POD_TYPES and (chosen or template.custom.fields)):
        raise Unsupported(
            f"task type {next(iter(known), type)} needs a plugin that Trimtab does not have, "
            "and would give a wrong result as a single pod"
        )


def check_device(attempt: Attempt) -> None:
    """Every device that a task counts becomes `gpu-resource-name`."""
    device = attempt.template.extended_resources.gpu_accelerator
    names = {number: name for name, number in GPUAccelerator.DeviceClass.items()}
    name = names.get(device.device_class, str(device.device_class))
    if device.device.lower().startswith("tpu"):  # As SDKs wrote it before there were classes.
        name = "GOOGLE_TPU"
    offered = attempt.settings.plugins.k8s.gpu_resource_name
    if name != "NVIDIA_GPU" and _RESOURCES.get(name) != offered:
        raise Unsupported(
            f"extended_resources.gpu_accelerator: the device class {name} is not supported, "
            f"and the task would get {offered}"
        )
