"""Waiting for room in a ResourceQuota."""

import hashlib
import re

from trimtab import ApiError, parse_quantity
from trimtab.controllers.flyte.reports import Phase, Report
from trimtab.controllers.flyte.task import Task

MAX_HOLD_SECONDS = 5
_EXCEEDED = re.compile(
    r"is forbidden: exceeded quota: (?P<quota>\S+), requested: (?P<requested>\S+), "
    r"used: \S+, limited: (?P<limited>\S+)"
)
_UNCOUNTED = re.compile(r"is forbidden: (status unknown for quota: [^\s,]+)")


def report_of(error: ApiError) -> Report | None:
    """`None` unless a quota is full. What is used is left out, or each change would be an event."""
    if error.status != 403:
        return None
    if uncounted := _UNCOUNTED.search(str(error)):
        return Report(Phase.WAITING_FOR_RESOURCES, uncounted[1])
    found = _EXCEEDED.search(str(error))
    if found is None:
        return None
    message = "exceeded quota: {quota}, requested: {requested}, limited: {limited}".format_map(
        found.groupdict()
    )
    requested, limited = _amounts(found["requested"]), _amounts(found["limited"])
    # A limit of zero is how an administrator holds a namespace's work back for a while.
    if any(0 < limit < requested.get(name, 0) for name, limit in limited.items()):
        problem = f"the task asks for more than the whole quota: {message}"
        return Report.failure("ResourceRequestsExceedLimits", problem, retryable=False)
    return Report(Phase.WAITING_FOR_RESOURCES, message)


def hold_off(task: Task, report: Report) -> None:
    """One refusal answers, for a while, every task of the namespace that waits for the same."""
    seconds = min(task.settings.executor.requeue_duration / 2, MAX_HOLD_SECONDS)
    task.ctx.share(_name(task, report), True, seconds=seconds)


def is_held_off(task: Task) -> bool:
    before = task.as_before()
    is_waiting = before.phase is Phase.WAITING_FOR_RESOURCES
    return is_waiting and bool(task.ctx.shared(_name(task, before)))


def _name(task: Task, report: Report) -> str:
    digest = hashlib.sha256(report.message.encode()).hexdigest()[:16]
    return f"quota/{task.action.namespace}/{digest}"


def _amounts(text: str) -> dict[str, float]:
    pairs = (each.partition("=") for each in text.split(","))
    return {name: float(parse_quantity(amount) or 0) for name, _, amount in pairs}
