"""One pass of a service whose traffic moves all at once, when its Services are repointed."""

from collections.abc import Mapping

from trimtab import Context
from trimtab.controllers.ray import networking
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.service import routing
from trimtab.controllers.ray.service.endpoints import has_serving_pod, stable_service
from trimtab.controllers.ray.service.serving import Serve, label_head
from trimtab.controllers.ray.service.status import Observed, Share
from trimtab.controllers.ray.service.upgrade import Plan
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.writes import Writes


def advance(
    service: RayService,
    plan: Plan,
    own: Mapping[str, RayCluster],
    selected: str | None,
    writes: Writes,
    ctx: Context,
) -> Observed:
    shares = _left_by_a_gateway(service)
    if plan.active:
        label_head(service, plan.active, writes, ctx)
    if (newest := plan.newest) is None:
        return Observed(plan, shares=shares, in_use=list(own) if shares else [])
    serve = Serve(service, newest, writes, ctx)
    serve.configure()
    if plan.pending and serve.applications:
        label_head(service, plan.pending, writes, ctx)

    in_front = plan.active if shares else own.get(selected or "")
    takes_over = serve.is_ready and _can_take_requests(newest, in_front, ctx)
    if takes_over or selected == newest.name:
        wanted = networking.serve_service(service, newest, service.spec.serve_service)
        if writes.point(wanted, newest):
            settings = ctx.settings(RaySettings)
            writes.point(networking.stable_head_service(service, newest, settings), newest)
            plan = plan.promoted()
            if shares and serve.is_ready and (stable := stable_service(service, ctx)):
                routing.lead_to(stable, service, writes, ctx)
                shares = {}
    return Observed(
        plan,
        applications={newest.name: serve.applications},
        shares=shares,
        in_use=list(own) if shares else [],
        failed=serve.failed,
    )


def _left_by_a_gateway(service: RayService) -> dict[str, Share]:
    """They stay in the status, and their clusters stay too, until the route is led elsewhere."""
    return {
        name: Share(said.target_capacity, said.traffic_routed_percent)
        for name in filter(None, service.status.cluster_names)
        if (said := service.status.of(name)).traffic_routed_percent is not None
    }


def _can_take_requests(cluster: RayCluster, in_front: RayCluster | None, ctx: Context) -> bool:
    """Applications run before a proxy is found healthy. Moving then would refuse every request."""
    would_interrupt = in_front and has_serving_pod(in_front, ctx)
    return not would_interrupt or has_serving_pod(cluster, ctx)
