"""Action events, by which Flyte's control plane follows a task."""

from contextlib import suppress
from datetime import datetime

from connectrpc.errors import ConnectError
from flyteidl2.common.identifier_pb2 import ActionIdentifier, RunIdentifier
from flyteidl2.workflow.events_proxy_service_pb2 import RecordRequest
from flyteidl2.workflow.run_definition_pb2 import ActionEvent, ClusterEvent, ErrorInfo

from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.encoding import timestamp
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.locations import OUTPUTS, REPORT
from trimtab.controllers.flyte.models import TaskActionStatus
from trimtab.controllers.flyte.reports import SYSTEM, USER, Note, Phase, Report
from trimtab.controllers.flyte.rpc import described, events_service
from trimtab.controllers.flyte.task import Task

_PHASES = {
    Phase.QUEUED: "QUEUED",
    Phase.WAITING_FOR_RESOURCES: "WAITING_FOR_RESOURCES",
    Phase.WAITING_FOR_CACHE: "WAITING_FOR_RESOURCES",
    Phase.INITIALIZING: "INITIALIZING",
    Phase.RUNNING: "RUNNING",
    Phase.SUCCESS: "SUCCEEDED",
    Phase.RETRYABLE_FAILURE: "FAILED",
    Phase.PERMANENT_FAILURE: "FAILED",
    Phase.ABORTED: "ABORTED",
}
_KINDS = {USER: ErrorInfo.KIND_USER, SYSTEM: ErrorInfo.KIND_SYSTEM}


def announce(
    task: Task, status: TaskActionStatus, report: Report, retried: Report | None = None
) -> bool:
    """Whether the service has acknowledged it. `retried` is how the attempt before has ended."""
    now = task.ctx.now
    events = [event_for(task, status, report, now)]
    if retried:
        # In one request, so that the control plane never takes that failure for the action's end.
        ended = status.model_copy(update={"attempts": task.number})
        events.insert(0, event_for(task, ended, retried, now))
    try:
        if task.ctx.may(f"tell the events service of phase {report.phase}"):
            task.ctx.client(events_service).record(RecordRequest(events=events))
    except ConnectError as error:
        task.ctx.log.warning("the events service did not take an event", code=error.code.value)
        task.ctx.event(task.action, "ActionEventPublishFailed", described(error), warning=True)
        return False
    return True


def event_for(
    attempt: Attempt, status: TaskActionStatus, report: Report, now: datetime
) -> ActionEvent:
    """`status` is the one to be saved, which may have gone on to the next attempt."""
    spec, number = attempt.action.spec, max(status.attempts, 1)
    run = RunIdentifier(project=spec.project, domain=spec.domain, name=spec.run_name)
    is_in_history = report.phase not in (Phase.ABORTED, Phase.RETRYABLE_FAILURE)
    notes = [Note(report.message, now)] if report.message and not report.error else []
    event = ActionEvent(
        id=ActionIdentifier(run=run, name=spec.action_name),
        attempt=number,
        phase="ACTION_PHASE_" + ("TIMED_OUT" if report.timed_out else _PHASES[report.phase]),
        version=status.plugin_phase_version if is_in_history else 0,
        updated_time=timestamp(status.phase_history[-1].occurred_at if is_in_history else now),
        reported_time=timestamp(now),
        cluster=attempt.settings.executor.cluster,
        cache_status=report.cache_status,
        log_context=report.log_context,
        log_info=report.log_links,
        cluster_events=[
            ClusterEvent(message=note.message, occurred_at=timestamp(note.at))
            for note in (*notes, *report.notes)
        ],
    )
    if report.error:
        event.error_info.message = report.error.message
        event.error_info.kind = _KINDS.get(report.error.kind, ErrorInfo.KIND_UNSPECIFIED)
    with suppress(BadTask):  # Which may be the very thing that this event reports.
        folder = attempt.output_folder_of(number)
        event.outputs.output_uri = str(folder / OUTPUTS)
        event.outputs.report_uri = str(folder / REPORT)
    return event
