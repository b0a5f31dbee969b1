"""Takes a service's children away: on suspension, after its timeout, or when they are replaced.

None of this needs a valid spec.
"""

from collections.abc import Sequence

from trimtab import Context, Object, Requeue, Service
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.service import endpoints, routing, suspension, timeout, upgrade
from trimtab.controllers.ray.service.suspension import SUSPENDED, SUSPENDING
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.writes import Writes


def suspend(service: RayService, writes: Writes, ctx: Context) -> Requeue | None:
    if service.status.holds(SUSPENDED):
        if not service.spec.suspend:
            ctx.set_status(service, suspension.resumed(service, ctx.now))
            return Requeue(after=0)
        _delete(service, ctx.owned(RayCluster), writes, ctx)  # Its creation was answered late.
        return None
    if not service.status.holds(SUSPENDING):
        service = ctx.set_status(service, suspension.requested(service, ctx.now))
    watched = [*ctx.owned(RayCluster), *ctx.owned(Service)]
    _delete(service, watched, writes, ctx)
    _delete(service, unwatched := routing.owned_by(service, ctx), writes, ctx)
    if watched or unwatched:
        ctx.set_status(service, suspension.under_way(service, ctx.now))
        return Requeue(after=ctx.settings(RaySettings).poll_services)
    ctx.set_status(service, suspension.complete(service, ctx.now))
    return Requeue(after=0)


def is_too_late(service: RayService, ctx: Context) -> bool:
    if timeout.has_timed_out(service.status):
        return True
    left = timeout.seconds_left(service, ctx.now)
    if left is None or left > 0:
        return False
    return not endpoints.count(service, list(ctx.owned(RayCluster)), ctx)


def give_up(service: RayService, writes: Writes, ctx: Context) -> Requeue | None:
    if not timeout.has_timed_out(service.status):
        service = ctx.set_status(service, timeout.timed_out(service, ctx.now))
        note = timeout.explanation(service)
        ctx.event(service, "RayServiceInitializingTimeout", note, warning=True)
    retire(service, own := ctx.owned(RayCluster), writes, ctx)
    return Requeue(after=ctx.settings(RaySettings).poll_services) if own else None


def retire(service: RayService, idle: Sequence[RayCluster], writes: Writes, ctx: Context) -> None:
    """The time is kept on the cluster, so the delay holds whatever restarts."""
    for cluster in idle:
        due = upgrade.deletion_time(service, cluster)
        if due is None and not cluster.terminating:
            ctx.confirm_current(service)
            ctx.patch(
                cluster, {"metadata": {"annotations": {keys.RETIRED_AT: ctx.now.isoformat()}}}
            )
        elif due and due <= ctx.now:
            _delete(service, [cluster], writes, ctx)


def _delete(service: RayService, children: Sequence[Object], writes: Writes, ctx: Context) -> None:
    if living := [each for each in children if not each.terminating]:
        ctx.confirm_current(service)
    for kind in dict.fromkeys(each.kind for each in living):
        writes.delete([each for each in living if each.kind == kind], kind.name)
