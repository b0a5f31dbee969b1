"""KubeRay's metrics. All come from the statuses, so none is lost in a restart."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from trimtab import Reader
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.cluster.status import PROVISIONED
from trimtab.controllers.ray.job.controller import jobs
from trimtab.controllers.ray.models import RayCluster, RayJob, RayService
from trimtab.controllers.ray.service.controller import services
from trimtab.controllers.ray.service.status import READY, UPGRADING
from trimtab.controllers.ray.settings import RaySettings

T = TypeVar("T", RayCluster, RayJob, RayService)
Samples = Iterator[tuple[Sequence[str], float]]

_WHO = ("name", "namespace", "uid")
_AND_CONDITION = (*_WHO, "condition")


def _each(kind: type[T], reader: Reader) -> list[tuple[tuple[str, ...], T]]:
    found = reader.list(kind, namespace="") if reader.settings(RaySettings).metrics else []
    return [((obj.name, obj.namespace, obj.uid), obj) for obj in found]


@clusters.gauge("kuberay_cluster_info", "Each RayCluster", (*_WHO, "owner_kind"))
def cluster_info(reader: Reader) -> Samples:
    for who, cluster in _each(RayCluster, reader):
        yield (*who, "None" if cluster.origin_kind == "RayCluster" else cluster.origin_kind), 1


@clusters.gauge("kuberay_cluster_condition_provisioned", "Whether it has been up", _AND_CONDITION)
def cluster_provisioned(reader: Reader) -> Samples:
    for who, cluster in _each(RayCluster, reader):
        yield (*who, str(cluster.status.holds(PROVISIONED)).lower()), 1


@clusters.gauge("kuberay_cluster_provisioned_duration_seconds", "From creation until up", _WHO)
def cluster_start(reader: Reader) -> Samples:
    for who, cluster in _each(RayCluster, reader):
        up = cluster.status.condition(PROVISIONED)
        if up and up.status == "True" and up.last_transition_time:
            yield who, (up.last_transition_time - cluster.created_at).total_seconds()


@jobs.gauge("kuberay_job_info", "Each RayJob", _WHO)
def job_info(reader: Reader) -> Samples:
    return ((who, 1) for who, _ in _each(RayJob, reader))


@jobs.gauge("kuberay_job_deployment_status", "Its state", (*_WHO, "deployment_status"))
def job_state(reader: Reader) -> Samples:
    return (((*who, job.state), 1) for who, job in _each(RayJob, reader))


@jobs.gauge(
    "kuberay_job_execution_duration_seconds",
    "How long its last attempt took",
    (*_WHO, "job_deployment_status", "retry_count"),
)
def job_duration(reader: Reader) -> Samples:
    for who, job in _each(RayJob, reader):
        status = job.status
        if status.start_time and status.end_time:
            retries = status.failed - (job.state == "Failed")
            seconds = (status.end_time - status.start_time).total_seconds()
            yield (*who, job.state, str(retries)), seconds


@services.gauge("kuberay_service_info", "Each RayService", _WHO)
def service_info(reader: Reader) -> Samples:
    return ((who, 1) for who, _ in _each(RayService, reader))


@services.gauge("kuberay_service_condition_ready", "Whether it serves", _AND_CONDITION)
def service_ready(reader: Reader) -> Samples:
    for who, service in _each(RayService, reader):
        yield (*who, str(service.status.holds(READY)).lower()), 1


@services.gauge(
    "kuberay_service_condition_upgrade_in_progress", "Whether it has two clusters", _AND_CONDITION
)
def service_upgrading(reader: Reader) -> Samples:
    for who, service in _each(RayService, reader):
        yield (*who, str(service.status.holds(UPGRADING)).lower()), 1
