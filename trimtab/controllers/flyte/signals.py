"""Condition actions, which run nothing and wait for someone's signal. Pure."""

import base64
import json
from datetime import datetime

from flyteidl2.workflow.run_definition_pb2 import ConditionAction
from google.protobuf.message import DecodeError

from trimtab.controllers.flyte.encoding import in_seconds
from trimtab.controllers.flyte.models import ErrorState, TaskAction, TaskActionStatus
from trimtab.controllers.flyte.reports import USER
from trimtab.controllers.flyte.status import ended, progressing, recorded


def await_signal(action: TaskAction, now: datetime) -> tuple[TaskActionStatus, float | None]:
    """The status, and the seconds left until its deadline, if it has one."""
    status = action.status
    if status.signal_value:
        who = json.dumps(status.signalled_by or "", ensure_ascii=False)
        said = "Signaled", f"condition signalled by {who}", now
        return recorded(ended(status, "Succeeded", *said), *said), None

    timeout = _timeout(action.spec.condition_spec)
    if timeout is None:
        message = "spec.conditionSpec is empty, or not a ConditionAction in binary form"
        error = ErrorState(code="InvalidSpec", kind=USER, message=message)
        return ended(status, "Failed", "InvalidSpec", message, now, error=error), None

    left = timeout - (now - action.created_at).total_seconds() if timeout > 0 else None
    if left is None or left > 0:
        return progressing(status, "Paused", "waiting for signal", now), left
    message = f"condition timed out after {timeout:g}s without a signal"
    error = ErrorState(code="ConditionTimedOut", kind=USER, message=message)
    failed = ended(status, "Failed", "TimedOut", message, now, error=error)
    return recorded(failed, "TimedOut", message, now), None


def _timeout(encoded: str) -> float | None:
    try:
        spec = ConditionAction.FromString(base64.b64decode(encoded))
    except (ValueError, DecodeError):
        return None
    return in_seconds(spec.timeout) if encoded else None
