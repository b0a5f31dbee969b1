"""What plugins share whose attempt is one Kubernetes object, under a name that never varies."""

from abc import abstractmethod
from dataclasses import replace
from typing import Generic, TypeVar

from flyteidl2.core.execution_pb2 import ContainerError, ErrorDocument, ExecutionError

from trimtab import JSON, AlreadyExists, ApiError, View, is_dns_subdomain, merged
from trimtab.controllers.flyte import keys, ownership
from trimtab.controllers.flyte.authorization import may_read_template
from trimtab.controllers.flyte.child_events import unseen
from trimtab.controllers.flyte.controller import by_subject
from trimtab.controllers.flyte.encoding import shortened
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.locations import ERROR
from trimtab.controllers.flyte.plugins import quota
from trimtab.controllers.flyte.plugins.base import Plugin
from trimtab.controllers.flyte.reports import SYSTEM, USER, Phase, Report
from trimtab.controllers.flyte.task import Task
from trimtab.kinds import PodTemplate

ChildT = TypeVar("ChildT", bound=View)

_REFUSALS = {400: "BadRequest", 413: "EntityTooLarge", 422: "InvalidResource"}
_KINDS = {ExecutionError.USER: USER, ExecutionError.SYSTEM: SYSTEM}


class ChildPlugin(Plugin, Generic[ChildT]):
    kind: type[ChildT]

    @abstractmethod
    def build(self, task: Task, base: JSON) -> JSON:
        """The child's metadata and spec. `base` is the pod template to build on."""

    @abstractmethod
    def report_on(self, task: Task, child: ChildT) -> Report: ...

    def name_of(self, task: Task) -> str:
        return task.name

    def check_supported(self, task: Task) -> None:
        """Raises `Unsupported`. A child that runs already is left to end."""

    def step(self, task: Task) -> Report:
        if not task.memory:
            return self._launch(task)
        child, subject = self.find(task), f"{self.kind.kind.name} {self.name_of(task)}"
        if child is None:
            self.check_supported(task)  # Flyte's executor may have launched something else.
            problem = f"{subject} was deleted by someone else"
            return Report.failure("ResourceDeletedExternally", problem, kind=SYSTEM)
        report = self.report_on(task, child)
        if child.terminating and not report.has_ended:
            problem = f"{subject} is being deleted by someone else"
            return Report.failure("UnexpectedObjectDeletion", problem, kind=SYSTEM)
        if report.phase is Phase.SUCCESS and (failure := _failure_in_files(task)):
            report = replace(
                report, phase=failure.phase, message=failure.message, error=failure.error
            )
        notes, seen = unseen(task.ctx.find(by_subject, child.uid), task.memory.get("seen", []))
        task.remember({"seen": seen})
        return replace(report, notes=notes)

    def abort(self, task: Task) -> bool:
        child = self.find(task)
        if child is None:
            return True
        task.ctx.delete(child)
        task.ctx.remove_finalizer(child, keys.CHILD_FINALIZER)
        return self.find(task) is None

    def find(self, task: Task) -> ChildT | None:
        child = task.ctx.get(self.kind, self.name_of(task))
        return child if child and ownership.belongs_to(child, task) else None

    def is_launched(self, task: Task) -> bool:
        """By a pass whose status was never saved. A miss costs only a create that is refused."""
        if self.settings.plugins.k8s.disable_inject_owner_references:
            return self.find(task) is not None
        return any(child.name == self.name_of(task) for child in task.ctx.owned(self.kind))

    def create(self, task: Task, child: ChildT) -> None:
        is_owned = not self.settings.plugins.k8s.disable_inject_owner_references
        task.ctx.create(child, owned=is_owned)

    def _launch(self, task: Task) -> Report:
        if not self.is_launched(task):
            if quota.is_held_off(task):
                return task.as_before()
            self.check_supported(task)
            try:
                if refusal := self._submit(task):
                    return refusal
            except ApiError as error:  # A quota may refuse the copy of its secrets too.
                if (report := quota.report_of(error)) is None:
                    raise
                quota.hold_off(task, report)
                return report
        task.remember({"seen": []})
        return Report(Phase.QUEUED, "task submitted to K8s")

    def _submit(self, task: Task) -> Report | None:
        child = self._new_child(task)
        task.store.make_folder(task.output_folder)
        try:
            self.create(task, child)
        except AlreadyExists:
            if not self.find(task):
                holder = f"{self.kind.kind.name} {child.name}, which belongs to someone else"
                return Report(Phase.QUEUED, f"waiting for the name of {holder}")
        except ApiError as error:
            return _refusal(error)
        return None

    def _new_child(self, task: Task) -> ChildT:
        k8s = self.settings.plugins.k8s
        mark = ownership.mark_of(task.action) if k8s.disable_inject_owner_references else None
        identity = {
            "name": self.name_of(task),
            "finalizers": [keys.CHILD_FINALIZER] if k8s.inject_finalizer else None,
            "annotations": {ownership.OWNER: mark},
        }
        return self.kind(**merged(self.build(task, _base_of(task)), {"metadata": identity}))


def service_name(name: str, length: int) -> str:
    """For a child that names a Service, which can hold no dot and start with no digit."""
    return shortened(name, length if "." not in name and name[0].isalpha() else 0)


def _base_of(task: Task) -> JSON:
    asked = task.template.metadata.pod_template_name
    name = asked or task.settings.plugins.k8s.default_pod_template_name
    namespaces = dict.fromkeys((task.action.namespace, task.settings.pod_template_namespace))
    for namespace in namespaces if is_dns_subdomain(name) else ():
        if asked and not may_read_template(task.action, namespace, name, task.ctx):
            problem = f"its author may not get the PodTemplate {name} in {namespace}"
            raise BadTask(f"metadata.pod_template_name: {problem}")
        if found := task.ctx.get(PodTemplate, name, namespace=namespace):
            return dict(found.to_json().get("template", {}))
    if asked:
        where = " or ".join(namespaces)
        raise BadTask(f"metadata.pod_template_name: there is no PodTemplate {asked} in {where}")
    return {}


def _refusal(error: ApiError) -> Report:
    if error.status == 403 and not quota.report_of(error):
        return Report.failure("RuntimeFailure", str(error))
    if error.status in _REFUSALS:
        return Report.failure(_REFUSALS[error.status], str(error), retryable=False)
    raise error


def _failure_in_files(task: Task) -> Report | None:
    """A task that raises still exits with 0, and leaves its error beside its outputs."""
    failure = error_in_files(task)
    if failure is None:
        task.check_outputs()
    return failure


def error_in_files(task: Task) -> Report | None:
    location = task.output_folder / ERROR
    document = task.store.read(location, ErrorDocument)
    if document is None:
        return None
    if not document.HasField("error"):
        return Report.failure("ErrorFileBadFormat", f"{location} holds no error", kind=SYSTEM)
    error = document.error
    retryable = error.kind == ContainerError.RECOVERABLE
    kind = _KINDS.get(error.origin, "")
    return Report.failure(error.code, error.message, kind=kind, retryable=retryable)
