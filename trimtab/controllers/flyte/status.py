"""Conditions, history and labels. Pure."""

from datetime import UTC, datetime
from typing import Literal

from trimtab import Condition, with_condition
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.models import ErrorState, TaskAction, TaskActionStatus, Transition


def progressing(
    status: TaskActionStatus, reason: str, message: str, now: datetime
) -> TaskActionStatus:
    return recorded(
        _with(status, "Progressing", "True", reason, message, now), reason, message, now
    )


def ended(
    status: TaskActionStatus,
    how: Literal["Succeeded", "Failed"],
    reason: str,
    message: str,
    now: datetime,
    *,
    error: ErrorState | None = None,
    parting: str = "",
) -> TaskActionStatus:
    """`parting` is the last word of `Progressing`, if it differs."""
    status = _with(status, "Progressing", "False", reason, parting or message, now)
    return _with(status, how, "True", reason, message, now).model_copy(
        update={"error_state": error}
    )


def recorded(status: TaskActionStatus, phase: str, message: str, now: datetime) -> TaskActionStatus:
    history = status.phase_history
    if history and history[-1].phase == phase:
        return status
    entry = Transition(phase=phase, occurred_at=now.replace(microsecond=0), message=message or None)
    return status.model_copy(update={"phase_history": [*history, entry]})


def final_labels(action: TaskAction, ending: Condition, now: datetime) -> dict[str, str]:
    minute = (ending.last_transition_time or now).astimezone(UTC)
    completed = action.labels.get(keys.COMPLETED_TIME) or f"{minute:{keys.COMPLETED_TIME_FORMAT}}"
    return {keys.TERMINATION_STATUS: "terminated", keys.COMPLETED_TIME: completed}


def _with(
    status: TaskActionStatus,
    type: str,
    truth: Literal["True", "False"],
    reason: str,
    message: str,
    now: datetime,
) -> TaskActionStatus:
    new = Condition(type=type, status=truth, reason=reason, message=message)
    return status.model_copy(update={"conditions": with_condition(status.conditions, new, now)})
