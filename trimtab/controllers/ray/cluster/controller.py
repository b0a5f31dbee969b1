"""The RayCluster controller, and what it watches. The other three are parts of it."""

from collections.abc import Iterable

from trimtab import Controller, Job, Key, PersistentVolumeClaim, Pod, Service, ServiceAccount, View
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster.health import what_matters
from trimtab.controllers.ray.cluster.permissions import permissions
from trimtab.controllers.ray.kinds import Certificate, Issuer
from trimtab.controllers.ray.models.cluster import AlphaRayCluster, RayCluster
from trimtab.controllers.ray.settings import Gate, RaySettings, upstream
from trimtab.kinds import Ingress, NetworkPolicy, Role, RoleBinding

_RAY_PODS = f"{keys.CLUSTER},{keys.NODE_TYPE} in ({keys.HEAD},{keys.WORKER})"


clusters = Controller(
    "ray",
    RayCluster,
    owns={
        Service: "",
        Job: keys.OUR_JOBS,
        **dict.fromkeys((ServiceAccount, Role, RoleBinding, Ingress), keys.CLUSTER),
    },
    settings=RaySettings,
    defines=[RayCluster, AlphaRayCluster],
    permissions=permissions,
)
# No label is sure to be on all of a cluster's Services.
clusters.cache(Service, when=lambda service: service.is_controlled_by(RayCluster))
clusters.upstream_config(
    *upstream.FLAGS,
    "feature-gates",
    variables=upstream.VARIABLES,
    file_silences_flags=upstream.FLAGS,
)(upstream.translate)


def cluster_of(child: View) -> Iterable[Key]:
    name = child.labels[keys.CLUSTER]
    return [Key(child.namespace, name)] if name else []


def _watch_if(gate: Gate, kind: type[View]) -> None:
    clusters.watch(kind, selector=keys.CLUSTER, enabled=lambda s: s.has(gate))(cluster_of)


clusters.watch(Pod, selector=_RAY_PODS, changes=what_matters)(cluster_of)
_watch_if(Gate.NETWORK_POLICY, NetworkPolicy)
_watch_if(Gate.EMBEDDED_STORAGE, PersistentVolumeClaim)
_watch_if(Gate.MTLS, Issuer)
_watch_if(Gate.MTLS, Certificate)


@clusters.index(Pod)
def pods_by_cluster(pod: Pod) -> Iterable[str]:
    return [pod.labels[keys.CLUSTER]]
