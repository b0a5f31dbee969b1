"""Tasks that would run as a pod, but not as their authors meant. Pure."""

from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import Unsupported

POD_TYPES = ("container", "python", "raw-container", "sidecar")
_POD_PLUGINS = ("pod", "container", "sidecar")
_PLUGINS_OF_FLYTE = ("ray", "spark", "dask", "pytorch", "tensorflow", "mpi")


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
