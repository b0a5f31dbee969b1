"""The RayService reconcile: plan its clusters, configure the newest, and move the traffic."""

from collections.abc import Sequence

from trimtab import Context, Requeue, Service
from trimtab.controllers.ray import keys, networking
from trimtab.controllers.ray.dashboard import PATIENCE
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.models.service import RayService
from trimtab.controllers.ray.service import upgrade
from trimtab.controllers.ray.service.controller import services, serving_pods, slices_by_service
from trimtab.controllers.ray.service.serving import Serving, label_head, serve
from trimtab.controllers.ray.service.status import rejected, status_of
from trimtab.controllers.ray.service.validation import rejection_of
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.validation import UNSUPPORTED, is_ours
from trimtab.controllers.ray.writes import Writes


@services.reconcile
def reconcile(service: RayService, ctx: Context) -> Requeue | None:
    if not is_ours(service):
        return None
    settings = ctx.settings(RaySettings)
    if rejection := rejection_of(service, settings):
        if rejection.reason != UNSUPPORTED:
            ctx.set_status(service, rejected(service, str(rejection), ctx.now))
        raise rejection
    own, writes = {each.name: each for each in ctx.owned(RayCluster)}, Writes(service, ctx)
    serve_service = _serve_service(service, ctx)
    selected = networking.selected_cluster(serve_service) if serve_service else None
    plan = upgrade.decide(service, own, selected, settings)

    _write_clusters(service, plan, writes, ctx)
    newest = plan.newest
    serving = serve(service, newest, writes, ctx) if newest else Serving()
    in_front = own.get(selected or "")
    takes_over = newest and serving.is_ready and _can_take_requests(newest, in_front, ctx)
    for cluster in (plan.active, plan.pending if serving.applications else None):
        if cluster:
            label_head(service, cluster, writes, ctx)
    if newest and (takes_over or selected == newest.name):
        wanted = networking.serve_service(service, newest, service.spec.serve_service)
        if writes.point(wanted, newest):
            writes.point(networking.stable_head_service(service, newest, settings), newest)
            plan = plan.promoted()

    serve_service = _serve_service(service, ctx)
    slices = ctx.find(slices_by_service, serve_service.uid) if serve_service else []
    ctx.set_status(service, status_of(service, plan, serving.applications, slices, ctx.now))
    in_use = selected, plan.pending_name, plan.active and plan.active.name
    _retire(service, [each for name, each in own.items() if name not in in_use], writes, ctx)
    return Requeue(after=settings.poll_services * (PATIENCE if serving.failed else 1))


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


def _serve_service(service: RayService, ctx: Context) -> Service | None:
    name = networking.serve_service_name(service, service.spec.serve_service)
    return next((each for each in ctx.owned(Service) if each.name == name), None)


def _can_take_requests(cluster: RayCluster, in_front: RayCluster | None, ctx: Context) -> bool:
    """Applications run before a proxy is found healthy. Moving then would refuse every request."""
    would_interrupt = in_front and ctx.find(serving_pods, in_front.uid)
    return not would_interrupt or bool(ctx.find(serving_pods, cluster.uid))


def _write_clusters(service: RayService, plan: upgrade.Plan, writes: Writes, ctx: Context) -> None:
    if plan.create and plan.pending_name:
        ctx.author(service)
        writes.create(upgrade.new_cluster(service, plan.pending_name))
    if plan.edit and plan.newest:
        worth_an_event = [plan.newest.name] if "spec" in plan.edit else []
        with writes.reported("Update", "RayCluster", worth_an_event):
            ctx.patch(plan.newest, plan.edit)


def _retire(service: RayService, idle: Sequence[RayCluster], writes: Writes, ctx: Context) -> None:
    """The time is kept on the cluster, so the delay holds whatever restarts."""
    for cluster in idle:
        due = upgrade.deletion_time(service, cluster)
        if due is None and not cluster.terminating:
            mark = {keys.RETIRED_AT: ctx.now.isoformat()}
            ctx.patch(cluster, {"metadata": {"annotations": mark}})
        elif due and due <= ctx.now:
            writes.delete([cluster], "RayCluster")
