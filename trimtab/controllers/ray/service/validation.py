"""What is wrong with a RayService. All pure."""

from collections.abc import Iterator

from trimtab import Fault, TerminalError
from trimtab.controllers.ray.cluster import validation as of_cluster
from trimtab.controllers.ray.models.service import INCREMENTAL, RayService, ServiceSpec
from trimtab.controllers.ray.networking import serve_ports
from trimtab.controllers.ray.service import timeout
from trimtab.controllers.ray.settings import Gate, RaySettings
from trimtab.controllers.ray.validation import rejection

_CLUSTER, _STRATEGY = "spec.rayClusterConfig", "spec.upgradeStrategy"


def rejection_of(service: RayService, settings: RaySettings) -> TerminalError | None:
    if fault := timeout.fault(service):
        text = f"RayService {service.key} is invalid: {fault}"
        return TerminalError(text, reason="InvalidRayServiceMetadata")
    return rejection(service, _faults(service, settings))


def _faults(service: RayService, settings: RaySettings) -> Iterator[Fault]:
    spec, head = service.spec, service.spec.ray_cluster_config.head
    yield from of_cluster.embedded_faults(spec.ray_cluster_config, service, _CLUSTER, settings)
    if head.head_service and head.head_service.metadata.name:
        problem = "cannot be set: an upgrade has two clusters at once"
        yield Fault(f"{_CLUSTER}.headGroupSpec.headService.metadata.name", problem)
    yield from of_cluster.service_faults(spec.serve_service, "spec.serveService")
    if spec.upgrade_strategy.type not in (None, "NewCluster", INCREMENTAL, "None"):
        yield Fault(f"{_STRATEGY}.type", f"must be NewCluster, {INCREMENTAL} or None")
    if spec.is_incremental:
        yield from _incremental_faults(spec, settings)
    given = None if spec.is_incremental else spec.serve_service
    if head.template.spec.containers and not serve_ports(spec.ray_cluster_config, given):
        otherwise = "" if spec.is_incremental else ", or a serveService"
        yield Fault(f"{_CLUSTER}.headGroupSpec", f"needs a port named serve{otherwise}")


def _incremental_faults(spec: ServiceSpec, settings: RaySettings) -> Iterator[Fault]:
    if not settings.has(Gate.INCREMENTAL_UPGRADE):
        yield Fault(f"{_STRATEGY}.type", f"needs the feature gate {Gate.INCREMENTAL_UPGRADE}")
    if not spec.ray_cluster_config.autoscaled:
        yield Fault(f"{_CLUSTER}.enableInTreeAutoscaling", f"must be true for {INCREMENTAL}")
    options, at = spec.upgrade_options, f"{_STRATEGY}.clusterUpgradeOptions"
    if misfits := options.misfits(at):
        yield from misfits
        return
    written = options.to_json()
    for name in ("gatewayClassName", "stepSizePercent", "intervalSeconds"):
        if written.get(name, "") == "":
            yield Fault(f"{at}.{name}", "is required")
    if options.step_size_percent > options.max_surge_percent:
        yield Fault(f"{at}.stepSizePercent", "cannot be more than maxSurgePercent")
