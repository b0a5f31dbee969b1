"""Versions 0 and 1 of the task type `sidecar`, which keep their pod in `custom`. Pure."""

from flyteidl2.core.tasks_pb2 import TaskTemplate

from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.encoding import as_json
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.plugins.roles import with_template


def in_present_form(attempt: Attempt) -> Attempt:
    """With its pod in `k8s_pod`, where any other task has it."""
    old = attempt.template
    if old.type != "sidecar" or old.task_type_version > 1 or not old.custom.fields:
        return attempt
    template = TaskTemplate()
    template.CopyFrom(old)
    pod, spec = template.k8s_pod, as_json(old.custom)
    try:
        if old.task_type_version == 0:
            job = {name.replace("_", "").lower(): value for name, value in spec.items()}
            spec = job["podspec"]
            template.config[keys.PRIMARY_CONTAINER] = job["primarycontainername"]
            pod.metadata.labels.update(job.get("labels") or {})
            pod.metadata.annotations.update(job.get("annotations") or {})
        pod.pod_spec.Clear()
        pod.pod_spec.update(spec)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise BadTask(
            "custom: version 0 of a sidecar task needs a podSpec and a primaryContainerName, "
            "and its labels and annotations must be text"
        ) from None
    return with_template(attempt, template)
