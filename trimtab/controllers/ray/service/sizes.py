"""Passes an edit of a worker group's size on to the service's cluster. All pure.

The autoscaler and people resize a cluster too, so a difference between the two specs means
nothing. The cluster keeps a record of what the service last asked for. Only a field that differs
from that record has been edited.
"""

from pydantic import TypeAdapter, ValidationError

from trimtab import JSON
from trimtab.controllers.ray.json_text import compact
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.models.cluster import WorkerGroup

ASKED_FOR = "trimtab/sizes"
_FIELDS = "replicas", "minReplicas", "maxReplicas"
Sizes = tuple[int, int, int]
_RECORD = TypeAdapter(dict[str, Sizes])


def record(service: RayService) -> dict[str, str]:
    return {ASKED_FOR: compact(_asked_for(service))}


def edit(service: RayService, cluster: RayCluster, *, is_news: bool) -> JSON | None:
    """A patch for the cluster. Unless the spec `is_news`, only the record is brought up to date."""
    asked, before = _asked_for(service), _recorded(cluster)
    if asked == before:
        return None
    patch: JSON = {"metadata": {"annotations": record(service)}}
    groups = cluster.spec.worker_group_specs
    resized = [_resized(g, before.get(g.group_name), asked.get(g.group_name)) for g in groups]
    if is_news and resized != [group.to_json() for group in groups]:
        patch["spec"] = {"workerGroupSpecs": resized}
    return patch


def _sizes(group: WorkerGroup) -> Sizes:
    return group.replicas, group.min_replicas, group.max_replicas


def _asked_for(service: RayService) -> dict[str, Sizes]:
    return {g.group_name: _sizes(g) for g in service.spec.ray_cluster_config.worker_group_specs}


def _recorded(cluster: RayCluster) -> dict[str, Sizes]:
    try:
        return _RECORD.validate_json(cluster.annotations.get(ASKED_FOR, "{}"))
    except ValidationError:
        return {}


def _resized(group: WorkerGroup, before: Sizes | None, asked: Sizes | None) -> JSON:
    if before is None or asked is None or before == asked:
        return group.to_json()
    replicas, least, most = (
        has if old == new else new
        for has, old, new in zip(_sizes(group), before, asked, strict=True)
    )
    if least > most:  # Beside a bound that was set on the cluster, the edit would be invalid.
        _, least, most = asked
    fields = zip(_FIELDS, _sizes(group), (replicas, least, most), strict=True)
    return group.to_json() | {name: new for name, has, new in fields if new != has}
