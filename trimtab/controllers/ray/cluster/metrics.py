"""KubeRay's metrics of RayClusters."""

from trimtab import Reader
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.cluster.status import PROVISIONED
from trimtab.controllers.ray.metrics import WHO, WITH_CONDITION, Samples, each_of
from trimtab.controllers.ray.models import RayCluster


@clusters.gauge("kuberay_cluster_info", "Each RayCluster", (*WHO, "owner_kind"))
def cluster_info(reader: Reader) -> Samples:
    for who, cluster in each_of(RayCluster, reader):
        yield (*who, "None" if cluster.origin_kind == "RayCluster" else cluster.origin_kind), 1


@clusters.gauge("kuberay_cluster_condition_provisioned", "Whether it has been up", WITH_CONDITION)
def cluster_provisioned(reader: Reader) -> Samples:
    for who, cluster in each_of(RayCluster, reader):
        yield (*who, str(cluster.status.holds(PROVISIONED)).lower()), 1


@clusters.gauge("kuberay_cluster_provisioned_duration_seconds", "From creation until up", WHO)
def cluster_start(reader: Reader) -> Samples:
    for who, cluster in each_of(RayCluster, reader):
        up = cluster.status.condition(PROVISIONED)
        if up and up.status == "True" and up.last_transition_time:
            yield who, (up.last_transition_time - cluster.created_at).total_seconds()
