"""Tasks that would run as a pod, but not as their authors meant. Pure."""

from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import Unsupported
from trimtab.controllers.flyte.kinds import OPERATOR_KINDS

POD_TYPES = ("container", "python", "raw-container", "sidecar")
_POD_PLUGINS = ("pod", "container", "sidecar")


def check_type(attempt: Attempt) -> None:
    """For a task that no other plugin takes. Only a plugin would read its `custom`."""
    type, template = attempt.action.spec.task_type, attempt.template
    chosen = attempt.settings.tasks.task_plugins.default_for_task_types.get(type)
    if chosen in _POD_PLUGINS:
        return
    if template.type in OPERATOR_KINDS:
        raise Unsupported(f"spec.taskType is {type}, but its template is of type {template.type}")
    if type not in POD_TYPES and (chosen or template.custom.fields):
        raise Unsupported(
            f"task type {type} needs a plugin that Trimtab does not have, "
            "and would give a wrong result as a single pod"
        )
