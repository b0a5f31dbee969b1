"""Writes all that a cluster has beside its pods."""

from trimtab import Context, NotFound, Service, ServiceAccount
from trimtab.controllers.ray import networking, volcano
from trimtab.controllers.ray.cluster.rbac import for_autoscaler
from trimtab.controllers.ray.kinds import Ingress, Route
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.writes import Writes


def provide(cluster: RayCluster, head: Service | None, writes: Writes, ctx: Context) -> None:
    settings = ctx.settings(RaySettings)
    if cluster.spec.autoscaled:
        _authorize_autoscaler(cluster, writes, ctx)
    if cluster.spec.head.enable_ingress:
        _open_dashboard(cluster, writes, ctx)
    if head is None:
        writes.create(networking.head_service(cluster, settings))
    if any(group.hosts > 1 for group in cluster.spec.worker_group_specs):
        writes.ensure(networking.workers_service(cluster))
    if cluster.wants_serve_service:
        writes.ensure(networking.serve_service(cluster, cluster, None))
    if settings.batch_scheduler and cluster.origin_kind != "RayJob":
        writes.size_gang(volcano.pod_group(cluster, cluster.spec))


def _authorize_autoscaler(cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    account = cluster.spec.head.template.spec.service_account_name
    if account and ctx.get(ServiceAccount, account) is None:
        note = f"The head's ServiceAccount {account} does not exist, and the autoscaler needs it"
        ctx.event(cluster, "AutoscalerServiceAccountNotFound", note, warning=True)
        raise NotFound(note, 404)
    for child in for_autoscaler(cluster):
        writes.ensure(child)


def _open_dashboard(cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    if not ctx.settings(RaySettings).ingress_on_openshift and _has_routes(ctx):
        writes.ensure(networking.route(cluster))
        return
    wanted = networking.ingress(cluster)
    live = ctx.get(Ingress, wanted.name)
    if live is None:
        ctx.confirm_wanted()
        with writes.reported("Create", "Ingress", [wanted.name]):
            ctx.apply(wanted)
    elif live.owner_uid == cluster.uid:
        updated: list[str] = []
        with writes.reported("Update", "Ingress", updated):
            if ctx.apply(wanted).resource_version != live.resource_version:
                updated.append(live.name)


def _has_routes(ctx: Context) -> bool:
    try:
        ctx.kind(Route.kind.api_version, Route.kind.name)
    except NotFound:
        return False
    return True
