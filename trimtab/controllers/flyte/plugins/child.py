"""What plugins share whose attempt is one Kubernetes object, under a name that never varies."""

from abc import abstractmethod
from dataclasses import replace
from typing import Generic, TypeVar

from flyteidl2.core.execution_pb2 import ContainerError, ErrorDocument, ExecutionError

from trimtab import JSON, AlreadyExists, ApiError, View, is_dns_subdomain, merged
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.authorization import may_read_template
from trimtab.controllers.flyte.child_events import unseen
from trimtab.controllers.flyte.controller import by_subject
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.locations import ERROR
from trimtab.controllers.flyte.plugins.base import Plugin
from trimtab.controllers.flyte.plugins.support import check_device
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
        check_device(task)

    def step(self, task: Task) -> Report:
        if not task.memory:
            return self._launch(task)
        child, subject = self._find(task), f"{self.kind.kind.name} {self.name_of(task)}"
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
                failure, log_context=report.log_context, finished_at=report.finished_at
            )
        notes, seen = unseen(task.ctx.find(by_subject, child.uid), task.memory.get("seen", []))
        task.remember({"seen": seen})
        return replace(report, notes=notes)

    def abort(self, task: Task) -> bool:
        child = self._find(task)
        if child is None:
            return True
        task.ctx.delete(child)
        task.ctx.remove_finalizer(child, keys.CHILD_FINALIZER)
        return self._find(task) is None

    def _find(self, task: Task) -> ChildT | None:
        child = task.ctx.get(self.kind, self.name_of(task))
        return child if child and child.owner_uid == task.action.uid else None

    def _launch(self, task: Task) -> Report:
        """The child may be there already, from a pass whose status was never saved."""
        name = self.name_of(task)
        if all(child.name != name for child in task.ctx.owned(self.kind)):
            self.check_supported(task)
            child = self._new_child(task)
            task.store.make_folder(task.output_folder)
            try:
                task.ctx.create(child)
            except AlreadyExists:
                if not self._find(task):
                    holder = f"{self.kind.kind.name} {name}, which belongs to someone else"
                    return Report(Phase.QUEUED, f"waiting for the name of {holder}")
            except ApiError as error:
                return _refusal(error)
        task.remember({"seen": []})
        return Report(Phase.QUEUED, "task submitted to K8s")

    def _new_child(self, task: Task) -> ChildT:
        finalizers = [keys.CHILD_FINALIZER] if self.settings.plugins.k8s.inject_finalizer else None
        identity = {"name": self.name_of(task), "finalizers": finalizers}
        return self.kind(**merged(self.build(task, _base_of(task)), {"metadata": identity}))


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
    if error.status == 403:
        return Report.failure("RuntimeFailure", str(error))
    if error.status in _REFUSALS:
        return Report.failure(_REFUSALS[error.status], str(error), retryable=False)
    raise error


def _failure_in_files(task: Task) -> Report | None:
    """A task that raises still exits with 0, and leaves its error beside its outputs."""
    location = task.output_folder / ERROR
    document = task.store.read(location, ErrorDocument)
    if document is None:
        task.check_outputs()
        return None
    if not document.HasField("error"):
        return Report.failure("ErrorFileBadFormat", f"{location} holds no error", kind=SYSTEM)
    error = document.error
    retryable = error.kind == ContainerError.RECOVERABLE
    kind = _KINDS.get(error.origin, "")
    return Report.failure(error.code, error.message, kind=kind, retryable=retryable)
