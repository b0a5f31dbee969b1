"""`connector-service`: each attempt is a job in some other system, behind a gRPC service.

`CreateTask` is not safe to repeat, so the intent to call it is saved first. An attempt that finds
that intent, and no job, fails, unless a worker left word that it never made the call.
"""

import base64
import secrets
from collections.abc import Sequence
from dataclasses import replace

from connectrpc.code import Code
from connectrpc.errors import ConnectError
from flyteidl2.core.execution_pb2 import ConnectorLogContext, LogContext

from trimtab import JSON, Interrupted, TrimtabError
from trimtab.controllers.flyte.errors import UNSUPPORTED, PluginError
from trimtab.controllers.flyte.locations import OUTPUTS
from trimtab.controllers.flyte.logs.links import configured
from trimtab.controllers.flyte.plugins import connector_messages as messages
from trimtab.controllers.flyte.plugins.base import Plugin
from trimtab.controllers.flyte.plugins.connector_messages import FAILED
from trimtab.controllers.flyte.plugins.connector_routes import Connector, Routes
from trimtab.controllers.flyte.plugins.resources import ResourceManager
from trimtab.controllers.flyte.reports import SYSTEM, Phase, Report
from trimtab.controllers.flyte.rpc import described
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.state import INHERITED
from trimtab.controllers.flyte.task import Task

_RECEIPT_SECONDS = 3600
_LAUNCHED = Report(Phase.QUEUED, "launched", version=2)


class ConnectorPlugin(Plugin):
    id = "connector-service"

    def __init__(self, settings: FlyteSettings) -> None:
        super().__init__(settings)
        self._polling = settings.plugins.connector_service.web_api.caching
        self._routes = Routes(settings.plugins.connector_service)
        self._quota: ResourceManager = (settings.resource_manager or ResourceManager)(settings)

    @property
    def task_types(self) -> Sequence[str]:
        return self.settings.plugins.connector_service.supported_task_types

    def step(self, task: Task) -> Report:
        is_launched = task.memory and not _was_never_asked(task)
        report = self._follow(task) if is_launched else self._launch(task)
        if report.has_ended:
            self._release(task)
        return report

    def abort(self, task: Task) -> bool:
        job, connector = _job_of(task), self._routes.by_name.get(task.memory.get("connector", ""))
        if connector and job is not None and task.ctx.may(f"delete the job in {connector.name}"):
            try:
                patience = connector.milliseconds_for("DeleteTask")
                connector.jobs.delete_task(messages.to_delete(task, job), timeout_ms=patience)
            except ConnectError as error:
                connector.raise_if_down(error)
                if error.code is not Code.NOT_FOUND:
                    raise PluginError(f"could not delete the job: {described(error)}") from None
        self._release(task)
        return True

    def _release(self, task: Task) -> None:
        if task.ctx.may():
            self._quota.release(task)

    def _launch(self, task: Task) -> Report:
        if task.ctx.may() and not self._quota.acquire(task):
            return Report(Phase.WAITING_FOR_RESOURCES, "waiting for quota")
        request = messages.to_create(task, task.inputs)
        if request.connection.secrets:
            problem = "custom.secrets: a connection's secrets are not supported"
            task.ctx.event(task.action, UNSUPPORTED, problem, warning=True)
            return Report.failure(FAILED, problem)
        connector = self._routes.connector_for(task)
        if connector is None:
            return Report.failure(FAILED, f"no connector serves the task type {task.template.type}")
        connector.categories()  # While nothing has been sent, an outage can still be waited out.
        if not task.ctx.may(f"create a job in {connector.name}"):
            return _LAUNCHED
        task.store.make_folder(task.output_folder)
        _save_intent(task, connector)
        try:
            patience = connector.milliseconds_for("CreateTask")
            reply = connector.jobs.create_task(request, timeout_ms=patience)
        except ConnectError as error:
            return Report.failure(FAILED, f"failed to create the job: {described(error)}")
        job = base64.b64encode(reply.resource_meta).decode()
        try:
            task.remember(_with_job(task, job), at_once=True)
        except (TrimtabError, Interrupted):
            task.ctx.share(_receipt(task), job, seconds=_RECEIPT_SECONDS)
            raise
        return _LAUNCHED

    def _follow(self, task: Task) -> Report:
        if task.memory == INHERITED:
            problem = "Flyte's own executor launched this job, and only it can read its state"
            return Report.failure(FAILED, problem, kind=SYSTEM, retryable=False)
        job = _job_of(task)
        if job is None:
            return Report.failure(
                FAILED, "the connector was asked for a job, but no answer was kept"
            )
        task.remember(_with_job(task, base64.b64encode(job).decode()))
        connector = self._routes.by_name.get(task.memory["connector"])
        if connector is None:
            raise PluginError(f"connector {task.memory['connector']} is no longer configured")
        rest = task.memory.get("resting_until", 0) - task.ctx.now.timestamp()
        report = task.as_before() if rest > 0 else self._poll(task, connector, job)
        where = LogContext(connector=ConnectorLogContext(endpoint=connector.endpoint.endpoint))
        wait = rest if rest > 0 else self._polling.resync_interval
        return replace(report, log_context=where, look_again_in=wait)

    def _poll(self, task: Task, connector: Connector, job: bytes) -> Report:
        try:
            patience = connector.milliseconds_for("GetTask")
            found = connector.jobs.get_task(
                messages.to_get(task, job), timeout_ms=patience
            ).resource
        except ConnectError as error:
            connector.raise_if_down(error)
            return self._after_failed_poll(task, described(error))
        task.remember(task.memory | {"answered": True})
        report, service = messages.report_of(found), self.settings.plugins.connector_service
        if connector.name in service.connector_apps:
            ours = configured(task, service.logs, {"connectorID": connector.name})
            report = replace(report, log_links=[*report.log_links, *ours])
        if report.phase is Phase.SUCCESS:
            if task.declares_outputs and found.HasField("outputs"):
                task.store.write(task.output_folder / OUTPUTS, messages.outputs_of(found))
                if not task.ctx.may():
                    return report  # In a plan, there is no file to check.
            task.check_outputs()
        return report

    def _after_failed_poll(self, task: Task, problem: str) -> Report:
        """Only a job that was never seen is given up on."""
        if task.memory.get("answered"):
            task.ctx.event(task.action, "FailedPluginHandle", problem, warning=True)
            return task.as_before()
        failures = task.memory.get("failed_polls", 0) + 1
        if failures > self._polling.max_system_failures:
            message = f"the connector failed to report on the job {failures} times: {problem}"
            failure = Report.failure("AutoRefreshCacheFailed", message, retryable=False)
            return replace(failure, cut_short=True)
        resting_until = task.ctx.now.timestamp() + self._polling.resync_interval
        task.remember(task.memory | {"failed_polls": failures, "resting_until": resting_until})
        return task.as_before()


def _save_intent(task: Task, connector: Connector) -> None:
    # Random, so that word about one pass's intent can never excuse another's.
    intent = secrets.token_hex(8)
    try:
        task.remember({"connector": connector.name, "intent": intent}, at_once=True)
    except (TrimtabError, Interrupted):
        task.ctx.share(_abandoned(task), intent, seconds=_RECEIPT_SECONDS)
        raise


def _was_never_asked(task: Task) -> bool:
    intent = task.memory.get("intent")
    return intent is not None and task.ctx.shared(_abandoned(task)) == intent


def _abandoned(task: Task) -> str:
    """Where word waits of an intent that may have been saved, but was not acted on."""
    return f"abandoned:{task.action.uid}:{task.number}"


def _with_job(task: Task, job: str) -> JSON:
    return {name: value for name, value in task.memory.items() if name != "intent"} | {"job": job}


def _job_of(task: Task) -> bytes | None:
    job = task.memory.get("job")
    if job is None and task.memory:
        job = task.ctx.shared(_receipt(task))
    return None if job is None else base64.b64decode(job)


def _receipt(task: Task) -> str:
    """Where a job's handle waits, if the API server would not take it."""
    return f"job:{task.action.uid}:{task.number}"
