"""The RayJob controller, and what it watches."""

from collections.abc import Iterable

from trimtab import Controller, Job, Key, Pod, Service
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.job.permissions import permissions
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.models.job import AlphaRayJob, RayJob

_OF_JOBS = f"{keys.ORIGIN_KIND}=RayJob"


jobs = Controller(
    "ray-job",
    RayJob,
    owns={RayCluster: _OF_JOBS, Service: _OF_JOBS, Job: keys.OUR_JOBS},
    defines=[RayJob, AlphaRayJob],
    permissions=permissions,
    parent=clusters,
)


@jobs.watch(Pod, selector=f"{keys.NODE_TYPE}={keys.HEAD},{keys.CLUSTER}")
def only_cached(head: Pod) -> Iterable[Key]:
    """Each poll looks up the head's address."""
    return []
