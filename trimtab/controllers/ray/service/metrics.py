"""KubeRay's metrics of RayServices."""

from trimtab import Reader
from trimtab.controllers.ray.metrics import WHO, WITH_CONDITION, Samples, each_of
from trimtab.controllers.ray.models import RayService
from trimtab.controllers.ray.service.controller import services
from trimtab.controllers.ray.service.status import READY, UPGRADING


@services.gauge("kuberay_service_info", "Each RayService", WHO)
def service_info(reader: Reader) -> Samples:
    return ((who, 1) for who, _ in each_of(RayService, reader))


@services.gauge("kuberay_service_condition_ready", "Whether it serves", WITH_CONDITION)
def service_ready(reader: Reader) -> Samples:
    for who, service in each_of(RayService, reader):
        yield (*who, str(service.status.holds(READY)).lower()), 1


@services.gauge(
    "kuberay_service_condition_upgrade_in_progress", "Whether it has two clusters", WITH_CONDITION
)
def service_upgrading(reader: Reader) -> Samples:
    for who, service in each_of(RayService, reader):
        yield (*who, str(service.status.holds(UPGRADING)).lower()), 1
