"""The RayService reconcile: plan its clusters, configure them, and move the traffic."""

from dataclasses import replace

from trimtab import ApiError, Conflict, Context, Requeue
from trimtab.controllers.ray import keys, networking
from trimtab.controllers.ray.dashboard import PATIENCE
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.models.service import RayService
from trimtab.controllers.ray.service import (
    blue_green,
    endpoints,
    rollback,
    sizes,
    stopping,
    suspension,
    timeout,
    upgrade,
)
from trimtab.controllers.ray.service.controller import services
from trimtab.controllers.ray.service.incremental import Incremental
from trimtab.controllers.ray.service.routing import Routing
from trimtab.controllers.ray.service.status import is_news, rejected, status_of
from trimtab.controllers.ray.service.validation import rejection_of
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.status import changed
from trimtab.controllers.ray.validation import is_ours
from trimtab.controllers.ray.writes import Writes


@services.reconcile
def reconcile(service: RayService, ctx: Context) -> Requeue | None:
    settings, writes = ctx.settings(RaySettings), Writes(service, ctx)
    rejection = rejection_of(service, settings) if is_ours(service) else None
    is_served = is_ours(service) and not rejection
    # An edit that we do not serve must not keep alive what was made before it.
    may_stop = is_served or keys.SERVICE_FINALIZER in service.finalizers or ctx.owned(RayCluster)
    if may_stop and suspension.applies(service):
        again = stopping.suspend(service, writes, ctx)
    elif may_stop and stopping.is_too_late(service, ctx):
        again = stopping.give_up(service, writes, ctx)
    elif is_served:
        return _serve(service, writes, ctx)
    else:
        if rejection:
            service = ctx.set_status(service, rejected(service, str(rejection), ctx.now))
        has_deadline = may_stop and timeout.seconds_left(service, ctx.now) is not None
        again = Requeue(after=settings.poll_services) if has_deadline else None
    if rejection and again is None:
        raise rejection
    if rejection:
        writes.warn_throttled(rejection.reason, str(rejection))
    return again


def _is_served(service: RayService, ctx: Context) -> bool:
    return is_ours(service) and not rejection_of(service, ctx.settings(RaySettings))


@services.finalize(keys.SERVICE_FINALIZER, when=_is_served)
def await_clusters(service: RayService, ctx: Context) -> Requeue | None:
    own = ctx.owned(RayCluster)
    if not own:
        return None
    # The cache may not show yet that an orphaning deletion has let go of them.
    if "orphan" not in service.finalizers:
        Writes(service, ctx).delete(own, "RayCluster")
    return Requeue(after=ctx.settings(RaySettings).poll_services)


def _serve(service: RayService, writes: Writes, ctx: Context) -> Requeue:
    settings, own = ctx.settings(RaySettings), _clusters(service, ctx)
    stable = endpoints.stable_service(service, ctx)
    selected = networking.selected_cluster(stable) if stable else None
    if service.spec.is_incremental:
        routing = Routing(service, writes, ctx)
        routing.open()
        plan = rollback.decide(service, own, settings)
        plan = replace(plan, create=False) if routing.obstacle else plan
        is_resized = _write_clusters(service, plan, writes, ctx)
        observed = Incremental(service, plan, routing, writes, ctx).advance(own)
    else:
        plan = upgrade.decide(service, own, selected, settings)
        is_resized = _write_clusters(service, plan, writes, ctx)
        observed = blue_green.advance(service, plan, own, selected, writes, ctx)

    plan = observed.plan
    serving = endpoints.count(service, [each for each in (plan.active, plan.pending) if each], ctx)
    status = status_of(service, observed, serving, ctx.now)
    # Until the cluster has the sizes, the edit must remain news.
    seen = service.generation if is_resized else service.status.observed_generation
    service = ctx.set_status(service, changed(status, observed_generation=seen))
    in_use = selected, *status.cluster_names, *observed.in_use
    stopping.retire(
        service, [each for name, each in own.items() if name not in in_use], writes, ctx
    )
    has_failed = observed.failed or not is_resized
    return Requeue(after=settings.poll_services * (PATIENCE if has_failed else 1))


def _clusters(service: RayService, ctx: Context) -> dict[str, RayCluster]:
    """Traffic leaves a cluster that is gone, so the cache's word for that is not enough."""
    own = {each.name: each for each in ctx.owned(RayCluster)}
    for name in filter(None, service.status.cluster_names):
        found = None if name in own else ctx.get(RayCluster, name, live=True)
        if found and found.owner_uid == service.uid:
            own[name] = found
    return own


def _write_clusters(service: RayService, plan: upgrade.Plan, writes: Writes, ctx: Context) -> bool:
    """Returns whether the current one has the sizes that it should."""
    if plan.create and plan.pending_name:
        ctx.author(service)
        writes.create(upgrade.new_cluster(service, plan.pending_name))
    for cluster in (plan.active, plan.pending):
        if cluster and cluster.name in plan.marks:
            ctx.patch(cluster, {"metadata": {"annotations": plan.marks[cluster.name]}})
    if (current := plan.current) is None:
        return True
    if plan.edit:
        with writes.reported("Update", "RayCluster", [current.name] if plan.appends else []):
            current = ctx.patch(current, plan.edit)
    if edit := sizes.edit(service, current, is_news=is_news(service) or plan.appends):
        ctx.confirm_current(service)
        try:
            with writes.reported("Update", "RayCluster", [current.name] if "spec" in edit else []):
                ctx.patch(current, edit)
        except Conflict:
            raise
        except ApiError:  # A policy may refuse the size for good, and the service must go on.
            return False
    return True
