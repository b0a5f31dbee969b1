"""Reads which of a service's pods take requests."""

from trimtab import Context, Service
from trimtab.controllers.ray import networking
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.service.controller import serving_pods, slices_by_service


def stable_service(service: RayService, ctx: Context) -> Service | None:
    """The serve Service that moves from cluster to cluster."""
    name = networking.serve_service_name(service, service.spec.serve_service)
    return next((each for each in ctx.owned(Service) if each.name == name), None)


def has_serving_pod(cluster: RayCluster, ctx: Context) -> bool:
    return bool(ctx.find(serving_pods, cluster.uid))


def count(service: RayService, clusters: list[RayCluster], ctx: Context) -> int:
    """Of the ready pods behind its Services. A pod with two addresses is in two slices."""
    fronts = [stable_service(service, ctx)]
    for cluster in clusters if service.spec.is_incremental else []:
        found = ctx.get(Service, networking.serve_service_name(cluster, None))
        fronts.append(found if found and found.owner_uid == cluster.uid else None)
    return len(
        {
            endpoint["targetRef"].get("uid")
            for front in filter(None, fronts)
            for each in ctx.find(slices_by_service, front.uid)
            for endpoint in each.endpoints
            if endpoint.get("conditions", {}).get("ready") and endpoint.get("targetRef")
        }
    )
