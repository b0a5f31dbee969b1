"""What is said to a connector, and what its answers mean. Pure."""

from dataclasses import replace

from flyteidl2.connector import connector_pb2 as wire
from flyteidl2.core import identifier_pb2 as ids
from flyteidl2.core.execution_pb2 import TaskExecution
from flyteidl2.core.literals_pb2 import LiteralMap
from flyteidl2.core.security_pb2 import Connection
from flyteidl2.task.common_pb2 import Inputs, NamedLiteral

from trimtab.controllers.flyte.arguments import rendered
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import PluginError
from trimtab.controllers.flyte.reports import Phase, Report

FAILED = "TaskFailedWithError"
_PHASES = {
    TaskExecution.QUEUED: Phase.QUEUED,
    TaskExecution.WAITING_FOR_RESOURCES: Phase.WAITING_FOR_RESOURCES,
    TaskExecution.INITIALIZING: Phase.INITIALIZING,
    TaskExecution.RUNNING: Phase.RUNNING,
    TaskExecution.SUCCEEDED: Phase.SUCCESS,
}
_FAILURES = (TaskExecution.FAILED, TaskExecution.ABORTED, TaskExecution.RETRYABLE_FAILED)


def to_create(attempt: Attempt, inputs: LiteralMap) -> wire.CreateTaskRequest:
    named = [NamedLiteral(name=name, value=each) for name, each in sorted(inputs.literals.items())]
    request = wire.CreateTaskRequest(
        inputs=Inputs(literals=named),
        template=attempt.template,
        output_prefix=str(attempt.output_folder),
        task_execution_metadata=_execution(attempt),
        connection=attempt.custom_as(Connection),
    )
    if words := attempt.template.container.args:
        request.template.container.args[:] = rendered(words, attempt, lambda: inputs)
    return request


def to_get(attempt: Attempt, job: bytes) -> wire.GetTaskRequest:
    return wire.GetTaskRequest(
        resource_meta=job,
        task_category=_category(attempt),
        output_prefix=str(attempt.output_folder),
        connection=attempt.custom_as(Connection),
    )


def to_delete(attempt: Attempt, job: bytes) -> wire.DeleteTaskRequest:
    connection = attempt.custom_as(Connection)
    return wire.DeleteTaskRequest(
        resource_meta=job, task_category=_category(attempt), connection=connection
    )


def report_of(job: wire.Resource) -> Report:
    if job.phase in _FAILURES:
        retryable = job.phase == TaskExecution.RETRYABLE_FAILED
        report = Report.failure(
            FAILED, f"failed to run the job: {job.message}", retryable=retryable
        )
    elif job.phase in _PHASES:
        # A running job's message tends to change at each poll, and each change is a write.
        report = Report(
            _PHASES[job.phase], "" if job.phase == TaskExecution.RUNNING else job.message
        )
    else:
        raise PluginError(f"the connector reports the unknown phase {job.phase}")
    return replace(report, log_links=job.log_links)


def outputs_of(job: wire.Resource) -> bytes:
    outputs = LiteralMap(literals={each.name: each.value for each in job.outputs.literals})
    return bytes(outputs.SerializeToString(deterministic=True))


def _category(attempt: Attempt) -> wire.TaskCategory:
    return wire.TaskCategory(name=attempt.template.type, version=attempt.template.task_type_version)


def _execution(attempt: Attempt) -> wire.TaskExecutionMetadata:
    spec = attempt.action.spec
    run = ids.WorkflowExecutionIdentifier(
        project=spec.project, domain=spec.domain, name=spec.run_name
    )
    id = ids.TaskExecutionIdentifier(
        task_id=attempt.template.id,
        node_execution_id=ids.NodeExecutionIdentifier(node_id=spec.action_name, execution_id=run),
        retry_attempt=attempt.number - 1,
    )
    return wire.TaskExecutionMetadata(
        task_execution_id=id,
        namespace=attempt.action.namespace,
        labels=attempt.labels,
        annotations=attempt.annotations,
        k8s_service_account=attempt.service_account,
        environment_variables=attempt.variables,
        identity=attempt.template.security_context.run_as,
    )
