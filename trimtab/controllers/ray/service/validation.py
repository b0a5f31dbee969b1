"""What is wrong with a RayService. All pure."""

from collections.abc import Iterator

from trimtab import Fault, TerminalError
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster import validation as of_cluster
from trimtab.controllers.ray.models import RayService
from trimtab.controllers.ray.networking import serve_ports
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.validation import rejection

_INCREMENTAL = "NewClusterWithIncrementalUpgrade"
_CLUSTER = "spec.rayClusterConfig"


def rejection_of(service: RayService, settings: RaySettings) -> TerminalError | None:
    return rejection(service, _unsupported(service), _faults(service, settings))


def _unsupported(service: RayService) -> Iterator[str]:
    if service.spec.suspend:
        yield "suspend in a RayService"
    if keys.INITIALIZING_TIMEOUT in service.annotations:
        yield keys.INITIALIZING_TIMEOUT
    if service.spec.upgrade_strategy.type == _INCREMENTAL:
        yield _INCREMENTAL
    yield from of_cluster.unsupported(service.spec.ray_cluster_config)


def _faults(service: RayService, settings: RaySettings) -> Iterator[Fault]:
    spec, head = service.spec, service.spec.ray_cluster_config.head
    yield from of_cluster.embedded_faults(spec.ray_cluster_config, service, _CLUSTER, settings)
    if head.head_service and head.head_service.metadata.name:
        problem = "cannot be set: an upgrade has two clusters at once"
        yield Fault(f"{_CLUSTER}.headGroupSpec.headService.metadata.name", problem)
    yield from of_cluster.service_faults(spec.serve_service, "spec.serveService")
    if spec.upgrade_strategy.type not in (None, "NewCluster", "None"):
        yield Fault("spec.upgradeStrategy.type", "must be NewCluster or None")
    if head.template.spec.containers and not serve_ports(
        spec.ray_cluster_config, spec.serve_service
    ):
        yield Fault(f"{_CLUSTER}.headGroupSpec", "needs a port named serve, or a serveService")
