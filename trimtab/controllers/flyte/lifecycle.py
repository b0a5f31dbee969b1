"""From a plugin's report to an action's next status: attempts and failures. Pure."""

import json
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.models import TaskActionStatus
from trimtab.controllers.flyte.reports import OOM, SYSTEM, Phase, Report, abridged
from trimtab.controllers.flyte.state import Leftover, State
from trimtab.controllers.flyte.status import ended, progressing, recorded
from trimtab.controllers.flyte.timeouts import retry_at

_REASONS = {Phase.INITIALIZING: "Initializing", Phase.RUNNING: "Executing"}


class Decision(NamedTuple):
    status: TaskActionStatus
    news: Report | None = None
    """To be sent as an event before the status is saved."""
    warning: str = ""
    retried: Report | None = None
    """How the attempt ended, when `status` has gone on to the next."""


def decide(attempt: Attempt, plugin: str, state: State, report: Report, now: datetime) -> Decision:
    leftover = Leftover(attempt=attempt.number, memory=state.memory)
    is_oom = report.error is not None and report.error.code == OOM
    kills = state.oom_kills + is_oom
    fresh = State(oom_kills=kills, leftover=leftover, runs_as_child=state.runs_as_child)
    if report.error and report.blames_system:
        fresh = fresh.but(
            versions=state.versions, relaunches=state.relaunches + 1, queued_since=now
        )
        problem = f"[{report.error.code}] {report.error.message}"
        return _system_failure(attempt, plugin, fresh, problem, now)
    if report.phase is Phase.RETRYABLE_FAILURE:
        if attempt.number <= attempt.template.metadata.retries.retries:
            following = Attempt(attempt.action, attempt.settings, attempt.number + 1)
            due = retry_at(attempt, now)
            fresh = fresh.but(queued_since=due, resting_until=due if due > now else None)
            restart = Report(Phase.QUEUED, "restarting task")
            return _shown(following, fresh, restart, 0, now)._replace(retried=report)
        report = replace(report, phase=Phase.PERMANENT_FAILURE)
    state = state.but(resting_until=None, leftover=leftover if report.cut_short else None)
    if report.phase is Phase.RUNNING and not state.running_since:
        state = state.but(running_since=now)
    return _shown(attempt, state, report, state.relaunches, now)


def after_plugin_error(
    attempt: Attempt, plugin: str, state: State, problem: str, now: datetime
) -> Decision:
    rest = timedelta(seconds=attempt.settings.executor.requeue_duration)
    return _system_failure(attempt, plugin, state.but(resting_until=now + rest), problem, now)


def _system_failure(
    attempt: Attempt, plugin: str, state: State, problem: str, now: datetime
) -> Decision:
    status = attempt.action.status
    count = status.system_failures + 1
    if count <= attempt.settings.executor.max_system_failures:
        counted = status.model_copy(update={"system_failures": count})
        return Decision(state.stored_in(counted), warning=problem)
    message = f'plugin "{plugin}" failed with system error {count} times: {problem}'
    report = Report.failure("MaxSystemFailuresExceeded", message, kind=SYSTEM, retryable=False)
    return _shown(attempt, state, report, count, now)._replace(warning=problem)


def _shown(
    attempt: Attempt, state: State, report: Report, failures: int, now: datetime
) -> Decision:
    before, spec = attempt.action.status, attempt.action.spec
    shown = {
        "plugin_phase": report.phase.value,
        "attempts": attempt.number,
        "cache_status": report.cache_status,
    }
    status = _with_conditions(before, report, now).model_copy(update=shown)
    is_news = status != before or bool(report.notes)
    status = status.model_copy(update={"system_failures": failures})
    if not is_news:
        return Decision(state.stored_in(status))

    # The events service drops what repeats an attempt, a phase and a version.
    version = max(report.version, state.versions.get(report.phase, -1) + 1)
    state = state.but(versions=state.versions | {report.phase.value: version})
    summary = {
        "actionId": f"{spec.run_name}/{spec.action_name}",
        "phase": report.phase.value,
        "timestamp": f"{now:%Y-%m-%dT%H:%M:%SZ}",
    }
    stamps = {"plugin_phase_version": version, "state_json": json.dumps(summary)}
    return Decision(state.stored_in(status.model_copy(update=stamps)), report)


def _with_conditions(status: TaskActionStatus, report: Report, now: datetime) -> TaskActionStatus:
    if report.phase is Phase.SUCCESS:
        said = "Completed", "TaskAction completed successfully", now
        return recorded(
            ended(status, "Succeeded", *said, parting="TaskAction has completed"), *said
        )
    if report.error:
        said = "TimedOut" if report.timed_out else "PermanentFailure", report.error.message, now
        return recorded(ended(status, "Failed", *said, error=report.error), *said)
    return progressing(status, _REASONS.get(report.phase, "Queued"), abridged(report.message), now)
