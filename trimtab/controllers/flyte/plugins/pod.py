"""`pod`: each attempt is one pod. It takes the task types that need no other plugin."""

from collections.abc import Sequence
from dataclasses import replace

from trimtab import JSON, Pod
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.plugins.child import ChildPlugin
from trimtab.controllers.flyte.plugins.support import POD_TYPES, check_type
from trimtab.controllers.flyte.pods.logs import log_context
from trimtab.controllers.flyte.pods.manifest import pod_for
from trimtab.controllers.flyte.pods.status import pod_report
from trimtab.controllers.flyte.reports import Report
from trimtab.controllers.flyte.secrets.delivery import give_secrets
from trimtab.controllers.flyte.task import Task


class PodPlugin(ChildPlugin[Pod]):
    id = "pod"
    kind = Pod

    @property
    def task_types(self) -> Sequence[str]:
        return POD_TYPES

    def check_supported(self, task: Task) -> None:
        check_type(task)

    def build(self, task: Task, base: JSON) -> JSON:
        pod, primary = pod_for(task, base, lambda: task.inputs)
        type, is_alone = task.template.type, len(pod["spec"]["containers"]) == 1
        if type == "sidecar" or (is_alone and type != "raw-container"):
            pod["metadata"]["annotations"][keys.PRIMARY_CONTAINER] = primary
        give_secrets(task, pod, task.ctx)
        return pod

    def report_on(self, task: Task, child: Pod) -> Report:
        primary = child.annotations.get(keys.PRIMARY_CONTAINER, "")
        report = pod_report(child, primary, self.settings.plugins.k8s, task.ctx.now)
        return replace(report or task.as_before(), log_context=log_context([child], primary))
