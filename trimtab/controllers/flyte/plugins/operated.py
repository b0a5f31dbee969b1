"""What plugins share whose attempt is a custom resource, which an operator turns into pods."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import ClassVar, NamedTuple

from trimtab import JSON, NotFound, Pod, View, relayed
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.authorization import require_rights
from trimtab.controllers.flyte.controller import by_attempt
from trimtab.controllers.flyte.errors import Unsupported
from trimtab.controllers.flyte.ownership import identity
from trimtab.controllers.flyte.plugins.child import ChildPlugin, service_name
from trimtab.controllers.flyte.plugins.roles import Pods
from trimtab.controllers.flyte.pods.logs import MAX_LOGGED_PODS, log_context
from trimtab.controllers.flyte.pods.status import pod_report
from trimtab.controllers.flyte.reports import SYSTEM, Report
from trimtab.controllers.flyte.secrets.delivery import give_secrets
from trimtab.controllers.flyte.task import Task

FAILED = "DownstreamSystemError"


class Right(NamedTuple):
    """What the operator would do for the task, which its author must be allowed to do alone."""

    needed_for: str
    verb: str
    resource: str


class Seen(NamedTuple):
    """What a report is made from."""

    job: View
    pods: Sequence[Pod]
    """The primary one first."""
    primary: Pod | None


class OperatedPlugin(ChildPlugin[View]):
    max_name_length: ClassVar[int]
    """What leaves room for the suffixes of the operator's Services."""
    container: ClassVar[str]
    """The task's container in the primary pod."""

    @abstractmethod
    def manifest(self, pods: Pods) -> JSON:
        """The job's metadata and spec. Pure."""

    @abstractmethod
    def is_primary(self, job: View, pod: Pod) -> bool:
        """Whether the task is lost with this pod."""

    @abstractmethod
    def progress(self, task: Task, job: View) -> Report:
        """What the job's status says."""

    @abstractmethod
    def linked(self, task: Task, report: Report, seen: Seen) -> Report:
        """With its log links."""

    def rights(self, attempt: Attempt) -> Iterable[Right]:
        return ()

    def name_of(self, task: Attempt) -> str:
        return service_name(task.name, self.max_name_length)

    def check_supported(self, task: Task) -> None:
        kind = self.kind.kind
        try:
            task.ctx.kind(kind.api_version, kind.name)
        except NotFound:
            raise Unsupported(
                f"task type {task.action.spec.task_type} needs a plugin whose CRD is not "
                f"installed: {kind.resource}, in version {kind.version}"
            ) from None

    def build(self, task: Task, base: JSON) -> JSON:
        require_rights(task.action, self.rights(task), task.ctx)
        pods = Pods(task, base, lambda: task.inputs, lambda pod: give_secrets(task, pod, task.ctx))
        return relayed(self.manifest(pods))

    def is_launched(self, task: Task) -> bool:
        return self.find(task) is not None

    def report_on(self, task: Task, child: View) -> Report:
        seen = self._look(task, child)
        report = self.progress(task, child)
        if not report.has_ended:
            report = _without_secrets(task, seen) or self._lost(task, seen.primary) or report
        shown = [each for each in seen.pods if each.phase != "Pending"][:MAX_LOGGED_PODS]
        return self.linked(task, replace(report, log_context=log_context(shown, "")), seen)

    def _look(self, task: Task, job: View) -> Seen:
        """The pods of the job that a relaunch has replaced may still be there."""
        labelled = task.ctx.find(by_attempt, identity(task.labels))
        pods = [each for each in labelled if each.created_at >= job.created_at]
        candidates = (each for each in pods if self.is_primary(job, each) and not each.terminating)
        primary = max(candidates, key=lambda pod: pod.created_at, default=None)
        return Seen(job, sorted(pods, key=lambda pod: pod is not primary), primary)

    def _lost(self, task: Task, primary: Pod | None) -> Report | None:
        """An operator waits for ever for a pod that cannot start, while the others run."""
        if primary is None or primary.phase not in ("Pending", "Failed"):
            return None
        report = pod_report(primary, self.container, self.settings.plugins.k8s, task.ctx.now)
        if report is None or not report.error:
            return None
        return replace(report, cut_short=primary.phase == "Pending")


def ended_at(report: Report, moment: str | None) -> Report:
    return replace(report, finished_at=datetime.fromisoformat(moment) if moment else None)


def _without_secrets(attempt: Attempt, seen: Seen) -> Report | None:
    """A job that Flyte's executor made relies on its webhook. Its new pods would be refused."""
    has_them = keys.SECRETS_GIVEN in seen.job.annotations
    if has_them or seen.pods or not attempt.template.security_context.secrets:
        return None
    problem = f"the {seen.job.kind.name}'s pods would need a webhook to give them their secrets"
    return Report.failure("SecretsNotGiven", problem, kind=SYSTEM)
