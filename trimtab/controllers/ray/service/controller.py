"""The RayService reconcile: line up its clusters, configure the newest, and move the traffic."""

from collections.abc import Iterable, Iterator, Sequence

from trimtab import Context, Controller, Key, Permission, Pod, Requeue, Service
from trimtab.controllers.ray import keys, networking
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.cluster.health import is_ready
from trimtab.controllers.ray.dashboard import PATIENCE, dashboard_permissions
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.models.service import AlphaRayService, RayService
from trimtab.controllers.ray.service import upgrade
from trimtab.controllers.ray.service.serving import Serving, label_head, serve
from trimtab.controllers.ray.service.status import rejected, status_of
from trimtab.controllers.ray.service.validation import objection_to
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.vetting import UNSUPPORTED, is_ours
from trimtab.controllers.ray.writes import Writes
from trimtab.kinds import EndpointSlice

_OF_SERVICES = f"{keys.ORIGIN_KIND}=RayService"


def _permissions(settings: RaySettings) -> Iterator[Permission]:
    yield from dashboard_permissions(settings)
    yield Permission(Pod, "patch")


services = Controller(
    "ray-service",
    RayService,
    owns={RayCluster: _OF_SERVICES, Service: _OF_SERVICES},
    defines=[RayService, AlphaRayService],
    permissions=_permissions,
    parent=clusters,
)


@services.watch(Pod, selector=f"{keys.SERVE},{keys.CLUSTER}")
def only_cached(pod: Pod) -> Iterable[Key]:
    """What matters of a pod arrives in its cluster's status."""
    return []


@services.index(Pod)
def serving_pods(pod: Pod) -> Iterable[str]:
    serves = pod.labels[keys.SERVE] == "true" and is_ready(pod) and not pod.terminating
    return [pod.owner_uid] if serves and pod.owner_uid else []


@services.watch(EndpointSlice, selector=f"{_OF_SERVICES},{keys.SERVE}")
def service_of(endpoints: EndpointSlice) -> Iterable[Key]:
    return [Key(endpoints.namespace, endpoints.labels[keys.ORIGIN_NAME])]


@services.index(EndpointSlice)
def slices_by_service(endpoints: EndpointSlice) -> Iterable[str]:
    return [endpoints.owner_uid] if endpoints.owner_uid else []


@services.reconcile
def reconcile(service: RayService, ctx: Context) -> Requeue | None:
    if not is_ours(service):
        return None
    settings = ctx.settings(RaySettings)
    if objection := objection_to(service, settings):
        if objection.reason != UNSUPPORTED:
            ctx.set_status(service, rejected(service, str(objection), ctx.now))
        raise objection
    own, writes = {each.name: each for each in ctx.owned(RayCluster)}, Writes(service, ctx)
    entrance = _entrance(service, ctx)
    selected = networking.selected_cluster(entrance) if entrance else None
    lineup = upgrade.decide(service, own, selected, settings)

    _write_clusters(service, lineup, writes, ctx)
    newest = lineup.newest
    serving = serve(service, newest, writes, ctx) if newest else Serving()
    in_front = own.get(selected or "")
    takes_over = newest and serving.is_ready and _can_take_requests(newest, in_front, ctx)
    for cluster in (lineup.active, lineup.pending if serving.applications else None):
        if cluster:
            label_head(service, cluster, writes, ctx)
    if newest and (takes_over or selected == newest.name):
        wanted = networking.serve_service(service, newest, service.spec.serve_service)
        if writes.point(wanted, newest):
            writes.point(networking.stable_head_service(service, newest, settings), newest)
            lineup = lineup.promoted()

    entrance = _entrance(service, ctx)
    slices = ctx.find(slices_by_service, entrance.uid) if entrance else []
    ctx.set_status(service, status_of(service, lineup, serving.applications, slices, ctx.now))
    in_use = selected, lineup.pending_name, lineup.active and lineup.active.name
    _retire(service, [each for name, each in own.items() if name not in in_use], writes, ctx)
    return Requeue(after=settings.poll_services * (PATIENCE if serving.in_trouble else 1))


def _is_served(service: RayService, ctx: Context) -> bool:
    return is_ours(service) and not objection_to(service, ctx.settings(RaySettings))


@services.finalize(keys.SERVICE_FINALIZER, when=_is_served)
def await_clusters(service: RayService, ctx: Context) -> Requeue | None:
    own = ctx.owned(RayCluster)
    if not own:
        return None
    # The cache may not show yet that an orphaning deletion has let go of them.
    if "orphan" not in service.finalizers:
        Writes(service, ctx).delete(own, "RayCluster")
    return Requeue(after=ctx.settings(RaySettings).poll_services)


def _entrance(service: RayService, ctx: Context) -> Service | None:
    name = networking.serve_service_name(service, service.spec.serve_service)
    return next((each for each in ctx.owned(Service) if each.name == name), None)


def _can_take_requests(cluster: RayCluster, in_front: RayCluster | None, ctx: Context) -> bool:
    """Applications run before a proxy is found healthy. Moving then would refuse every request."""
    would_interrupt = in_front and ctx.find(serving_pods, in_front.uid)
    return not would_interrupt or bool(ctx.find(serving_pods, cluster.uid))


def _write_clusters(
    service: RayService, lineup: upgrade.Lineup, writes: Writes, ctx: Context
) -> None:
    if lineup.create and lineup.pending_name:
        ctx.author(service)
        writes.create(upgrade.new_cluster(service, lineup.pending_name))
    if lineup.edit and lineup.newest:
        worth_an_event = [lineup.newest.name] if "spec" in lineup.edit else []
        with writes.reported("Update", "RayCluster", worth_an_event):
            ctx.patch(lineup.newest, lineup.edit)


def _retire(service: RayService, idle: Sequence[RayCluster], writes: Writes, ctx: Context) -> None:
    """The time is kept on the cluster, so the delay holds whatever restarts."""
    for cluster in idle:
        due = upgrade.deletion_time(service, cluster)
        if due is None and not cluster.terminating:
            mark = {keys.RETIRED_AT: ctx.now.isoformat()}
            ctx.patch(cluster, {"metadata": {"annotations": mark}})
        elif due and due <= ctx.now:
            writes.delete([cluster], "RayCluster")
