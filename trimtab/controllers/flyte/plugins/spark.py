"""`spark`: each attempt is one SparkApplication."""

from collections.abc import Iterator
from urllib.parse import quote

from flyteidl2.core.execution_pb2 import TaskLog

from trimtab import JSON, Pod, UnknownField, View, merged
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.encoding import shortened
from trimtab.controllers.flyte.kinds import SparkApplication
from trimtab.controllers.flyte.logs.links import configured, links, with_links
from trimtab.controllers.flyte.logs.variables import of_container, of_period
from trimtab.controllers.flyte.plugins import spark_application
from trimtab.controllers.flyte.plugins.operated import FAILED, OperatedPlugin, Right, Seen, ended_at
from trimtab.controllers.flyte.plugins.roles import Pods
from trimtab.controllers.flyte.reports import Phase, Report
from trimtab.controllers.flyte.task import Task

_REPORTS = {
    "": Report(Phase.QUEUED, "job queued"),
    "SUSPENDING": Report(Phase.QUEUED, "job is about to be suspended"),
    "SUSPENDED": Report(Phase.QUEUED, "job is suspended"),
    "RESUMING": Report(Phase.QUEUED, "job queued"),
    "PENDING_RERUN": Report(Phase.INITIALIZING, "job submitted"),
    "PENDING_SUBMISSION": Report(Phase.INITIALIZING, "job submitted"),
    "SUBMITTED": Report(Phase.INITIALIZING, "job submitted"),
    "COMPLETED": Report(Phase.SUCCESS),
}


class SparkPlugin(OperatedPlugin):
    id = "spark"
    kind = SparkApplication
    max_name_length = 63
    container = spark_application.DRIVER

    def name_of(self, task: Attempt) -> str:
        return shortened(task.name, self.max_name_length)

    def manifest(self, pods: Pods) -> JSON:
        return spark_application.manifest(pods, self.name_of(pods.attempt))

    def rights(self, attempt: Attempt) -> Iterator[Right]:
        """The operator runs spark-submit under its own account, with the task's sparkConf."""
        yield Right("a Spark task", "create", SparkApplication.kind.resource)

    def create(self, task: Task, child: View) -> None:
        started = str(int(task.ctx.now.timestamp() * 1000))
        conf = {"spark.kubernetes.driverEnv.FLYTE_START_TIME": started}
        body = merged(child.to_json(), {"spec": {"sparkConf": conf}})
        try:
            super().create(task, child.from_json(body))
        except UnknownField as error:
            if "spec.driver.template" not in error.fields:
                raise
            super().create(task, child.from_json(spark_application.without_templates(body, task)))

    def is_primary(self, job: View, pod: Pod) -> bool:
        return bool(pod.name == job.status.get("driverInfo", {}).get("podName"))

    def progress(self, task: Task, job: View) -> Report:
        state, problem = _state_of(job), job.status.get("applicationState", {}).get("errorMessage")
        if state == "SUBMISSION_FAILED":  # The operator tries again, and in the end says FAILED.
            return Report(Phase.INITIALIZING, f"job submission failed: {problem}")
        report = _REPORTS.get(state, Report(Phase.RUNNING))
        if state == "FAILED":
            report = Report.failure(FAILED, f"Spark Job Failed with Error: {problem}")
        return ended_at(report, job.status.get("terminationTime")) if report.has_ended else report

    def linked(self, task: Task, report: Report, seen: Seen) -> Report:
        job, logs = seen.job, self.settings.plugins.spark.logs
        period = of_period(job.created_at, task.ctx.now)
        found: list[TaskLog] = []
        if driver := job.status.get("driverInfo", {}).get("podName"):
            of_driver = period | {"podName": driver}
            of_driver |= of_container(seen.primary, self.container) if seen.primary else {}
            found += links(task, logs.mixed, of_driver) + configured(task, logs.user, of_driver)
        found += configured(task, logs.system, period | {"podName": job.name})
        for link in configured(task, logs.all_user, period | {"podName": job.name}):
            link.ShowWhilePending = True
            found.append(link)
        return with_links(report, [*found, *self._user_interface(job, report)])

    def _user_interface(self, job: View, report: Report) -> Iterator[TaskLog]:
        history = self.settings.plugins.spark.spark_history_server_url.rstrip("/")
        id = job.status.get("sparkApplicationId")
        address = job.status.get("driverInfo", {}).get("webUIIngressAddress")
        if report.has_ended and history and id:
            yield _dashboard("Spark History UI", f"{history}/history/{quote(id, safe='')}")
        elif _state_of(job) == "RUNNING" and address:
            has_scheme = address.startswith(("http://", "https://"))
            yield _dashboard("Spark Driver UI", address if has_scheme else f"https://{address}")


def _state_of(job: View) -> str:
    return str(job.status.get("applicationState", {}).get("state", ""))


def _dashboard(name: str, uri: str) -> TaskLog:
    return TaskLog(name=name, uri=uri, ready=True, message_format="JSON", link_type="DASHBOARD")
