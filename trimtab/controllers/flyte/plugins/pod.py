"""`pod`: each attempt is one pod. It takes the task types that need no other plugin."""

from collections.abc import Sequence
from dataclasses import replace

from trimtab import JSON, Pod
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.controller import by_attempt
from trimtab.controllers.flyte.logs.links import of_pods, served_by, with_links
from trimtab.controllers.flyte.ownership import belongs_to, identity
from trimtab.controllers.flyte.plugins.child import ChildPlugin
from trimtab.controllers.flyte.plugins.sidecar import in_present_form
from trimtab.controllers.flyte.plugins.support import POD_TYPES, check_type
from trimtab.controllers.flyte.pods.containers import primary_of
from trimtab.controllers.flyte.pods.debugger import add_debugger_probe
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

    def is_launched(self, task: Task) -> bool:
        """From the cache, since thousands may ask at each pass while they wait for a quota."""
        found = task.ctx.owned(Pod)
        if self.settings.plugins.k8s.disable_inject_owner_references:
            found = [*found, *task.ctx.find(by_attempt, identity(task.labels))]
        return any(pod.name == task.name and belongs_to(pod, task) for pod in found)

    def build(self, task: Task, base: JSON) -> JSON:
        pod, primary = pod_for(in_present_form(task), base, lambda: task.inputs)
        add_debugger_probe(primary_of(pod["spec"], primary))
        type, is_alone = task.template.type, len(pod["spec"]["containers"]) == 1
        if type == "sidecar" or (is_alone and type != "raw-container"):
            pod["metadata"]["annotations"][keys.PRIMARY_CONTAINER] = primary
        give_secrets(task, pod, task.ctx)
        return pod

    def report_on(self, task: Task, child: Pod) -> Report:
        primary = child.annotations.get(keys.PRIMARY_CONTAINER, "")
        report = pod_report(child, primary, self.settings.plugins.k8s, task.ctx.now)
        shown = replace(report or task.as_before(), log_context=log_context([child], primary))
        if report is None or not child.status.get("containerStatuses"):
            return shown
        container = primary or child.spec["containers"][0]["name"]
        found = of_pods(
            in_present_form(task), {"": child}, container, child.created_at, task.ctx.now
        )
        return served_by(with_links(shown, found), child, container)
