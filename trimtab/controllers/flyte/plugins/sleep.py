"""`core-sleep`: a task that only takes time."""

from datetime import datetime, timedelta

from trimtab.controllers.flyte.encoding import in_seconds
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.plugins.base import Plugin
from trimtab.controllers.flyte.reports import Phase, Report
from trimtab.controllers.flyte.task import Task


class SleepPlugin(Plugin):
    id = "core-sleep"

    def step(self, task: Task) -> Report:
        now = task.ctx.now
        if "since" not in task.memory:
            task.remember({"since": now.isoformat(), "seconds": _seconds_of(task)})
        slept = (now - datetime.fromisoformat(task.memory["since"])).total_seconds()
        left = task.memory["seconds"] - slept
        if left > 0:
            return Report(Phase.RUNNING, look_again_in=left)
        return Report(Phase.SUCCESS, finished_at=now + timedelta(seconds=left))


def _seconds_of(task: Task) -> float:
    if task.declares_outputs:
        raise BadTask("a core-sleep task can have no outputs")
    match [each.scalar.primitive for each in task.inputs.literals.values()]:
        case [only] if only.HasField("duration") and in_seconds(only.duration) >= 0:
            return in_seconds(only.duration)
    raise BadTask("a core-sleep task takes one input, a duration that is not negative")
