"""Garbage collection: actions that ended long enough ago are deleted."""

from datetime import timedelta

from trimtab import ApiError, Context, Requeue
from trimtab.controllers.flyte import keys, metrics
from trimtab.controllers.flyte.controller import actions
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.settings import FlyteSettings

BATCH = 500
"""Deleted in one pass, which must fit its deadline."""


@actions.sweep(every=lambda settings: settings.executor.gc.interval)
def collect_garbage(ctx: Context) -> Requeue | None:
    settings = ctx.settings(FlyteSettings)
    cutoff = ctx.now - timedelta(seconds=settings.executor.gc.max_ttl)
    minute = f"{cutoff:{keys.COMPLETED_TIME_FORMAT}}"
    selector = ",".join(filter(None, [f"{keys.TERMINATION_STATUS}=terminated", settings.selector]))
    with metrics.SWEEP_DURATION.timing(ctx):
        expired = [
            action
            for action in ctx.list(TaskAction, selector)
            if not action.terminating and "" < action.labels.get(keys.COMPLETED_TIME, "") < minute
        ]
        deleted = ctx.parallel(lambda action: _delete(action, ctx), expired[:BATCH])
    return Requeue(after=0) if any(deleted) and len(expired) > BATCH else None


def _delete(action: TaskAction, ctx: Context) -> bool:
    try:
        ctx.delete(action)
    except ApiError as error:
        ctx.log.warning("could not delete an action", action=str(action.key), error=error.summary)
        metrics.DELETIONS.add(ctx, outcome="failed")
        return False
    metrics.DELETIONS.add(ctx, outcome="deleted")
    return True
