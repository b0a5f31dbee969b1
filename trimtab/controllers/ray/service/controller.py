"""The RayService controller, and what it watches."""

from collections.abc import Iterable

from trimtab import Controller, Key, Pod, Service
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.cluster.health import is_ready
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.models.service import AlphaRayService, RayService
from trimtab.controllers.ray.service.permissions import permissions
from trimtab.kinds import EndpointSlice

_OF_SERVICES = f"{keys.ORIGIN_KIND}=RayService"


services = Controller(
    "ray-service",
    RayService,
    owns={RayCluster: _OF_SERVICES, Service: _OF_SERVICES},
    defines=[RayService, AlphaRayService],
    permissions=permissions,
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
