"""How long a task may wait, run and last, and how long it rests before a retry. Pure."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from google.protobuf.duration_pb2 import Duration

from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.encoding import in_seconds
from trimtab.controllers.flyte.reports import Phase, Report
from trimtab.controllers.flyte.state import State

_LONGEST_SECONDS = 100 * 365 * 24 * 3600
_MAX_BACKOFF_STEPS = 20
_MAX_BACKOFF_FACTOR = 1e6
_WAITING = (Phase.QUEUED, Phase.WAITING_FOR_RESOURCES, Phase.WAITING_FOR_CACHE)


class _Limit(NamedTuple):
    ends_at: datetime
    failure: Report


def within_timeout(attempt: Attempt, state: State, report: Report, now: datetime) -> Report:
    """A task that has ended gets the benefit of the doubt, unless it says when it did."""
    moment = report.finished_at if report.has_ended else now
    for limit in _limits(attempt, state, report.phase):
        if moment and moment >= limit.ends_at:
            return replace(limit.failure, log_context=report.log_context)
    return report


def time_left(attempt: Attempt, state: State, phase: str, now: datetime) -> float | None:
    ends = (limit.ends_at for limit in _limits(attempt, state, phase))
    return min(((each - now).total_seconds() for each in ends), default=None)


def retry_at(attempt: Attempt, now: datetime) -> datetime:
    """No later than the deadline, which must be noticed."""
    backoff = attempt.template.metadata.retries.backoff
    factor = min(backoff.factor, _MAX_BACKOFF_FACTOR) if backoff.factor > 1 else 1
    seconds = _seconds(backoff.base) * factor ** min(attempt.number - 1, _MAX_BACKOFF_STEPS)
    cap = _seconds(backoff.cap) if backoff.HasField("cap") else _LONGEST_SECONDS
    due = now + timedelta(seconds=min(seconds, cap))
    deadline = _deadline(attempt)
    return min(due, max(deadline.ends_at, now)) if deadline else due


def after_resting(attempt: Attempt, state: State) -> Report | None:
    """An attempt that rested until the deadline fails without being launched."""
    if state.memory or not state.resting_until:
        return None
    deadline = _deadline(attempt)
    return deadline.failure if deadline and state.resting_until >= deadline.ends_at else None


def _limits(attempt: Attempt, state: State, phase: str) -> Iterator[_Limit]:
    metadata, action = attempt.template.metadata, attempt.action
    if deadline := _deadline(attempt):
        yield deadline
    if state.running_since and _seconds(metadata.timeout):
        yield _limit(state.running_since, metadata.timeout, "the attempt ran past its timeout")
    is_waiting = phase in _WAITING and not state.running_since
    if is_waiting and _seconds(patience := metadata.timeouts.queued_timeout):
        # Flyte's executor does not record when a later attempt began.
        since = state.queued_since or (action.created_at if attempt.number == 1 else None)
        if since:
            yield _limit(since, patience, "the attempt was queued past its limit")


def _deadline(attempt: Attempt) -> _Limit | None:
    length, what = attempt.template.metadata.timeouts.deadline, "the task ran past its deadline"
    if not _seconds(length):
        return None
    return _limit(attempt.action.created_at, length, what, retryable=False)


def _limit(since: datetime, length: Duration, what: str, *, retryable: bool = True) -> _Limit:
    failure = Report.failure("TimedOut", f"{what} of {_seconds(length):.10g}s", retryable=retryable)
    ends_at = since + timedelta(seconds=_seconds(length))
    return _Limit(ends_at, replace(failure, timed_out=True, cut_short=True))


def _seconds(length: Duration) -> float:
    return min(max(in_seconds(length), 0), _LONGEST_SECONDS)
