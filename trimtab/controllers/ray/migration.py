"""Rewrites the hashes that Trimtab 0.1.0 stored, which depended on a spec's spelling. All pure.

Where one still fits the spec, nothing is replaced. An edit made during the upgrade is acted on.
"""

from typing import Any

from trimtab import JSON, Pod
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.hashes import digest, hashed_part, spec_hash
from trimtab.controllers.ray.json_text import compact
from trimtab.controllers.ray.models import RayCluster, RayService

_VERSION = "trimtab-1"
_ADOPTED_HASH = "trimtab/spec-hash"
_DEFAULTS = (("protocol", "TCP"), ("numOfHosts", 1), ("priority", 0))


def predates_an_edit(head: Pod, cluster: RayCluster) -> bool:
    """Whether 0.1.0 made this head from another spec than the present one."""
    stored = head.annotations.get(keys.RECREATE_HASH)
    is_former = head.annotations.get(keys.STAMPED_BY) == _VERSION
    spec = cluster.stored_json().get("spec", {})
    if not is_former or stored in _former_hashes(spec):
        return False
    # Of several, nothing tells any more which had `optional` written out. In doubt, the pods stay.
    return compact(spec).count('"fileKeyRef":') < 2


def former_digest(pod: Pod) -> str:
    """What 0.1.0 stored on a pod with these containers."""
    return digest([[c["name"], c.get("image"), c.get("resources")] for c in pod.spec["containers"]])


def migrated_marks(service: RayService, cluster: RayCluster) -> dict[str, str | None]:
    """The annotations to change on a service's cluster. None, unless 0.1.0 marked it."""
    is_stamped = cluster.annotations.get(keys.STAMPED_BY) == _VERSION
    stored = cluster.annotations.get(keys.SERVICE_HASH if is_stamped else _ADOPTED_HASH)
    if stored is None:
        return {}
    spec, written = service.spec.ray_cluster_config, service.stored_json()["spec"]
    fitting = (
        spec_hash(spec, groups)
        for groups in (None, len(cluster.spec.worker_group_specs))
        if stored in _former_hashes(written.get("rayClusterConfig", {}), groups)
    )
    # Otherwise the cluster's own spec is the best record of what it was made from.
    current = next(fitting, None) or spec_hash(cluster.spec)
    if is_stamped:
        return {keys.SERVICE_HASH: current, keys.STAMPED_BY: keys.VERSION, _ADOPTED_HASH: None}
    return {keys.ADOPTED_HASH: current, _ADOPTED_HASH: None}


def _former_hashes(spec: JSON, groups: int | None = None) -> set[str]:
    """KubeRay's CRD gave `fileKeyRef.optional` a default then, and ours did not."""
    essence = _essence(hashed_part(spec, groups))
    return {digest(essence), digest(_without_file_defaults(essence))}


def _without_file_defaults(value: Any, name: str = "") -> Any:
    if isinstance(value, list):
        return [_without_file_defaults(item) for item in value]
    if not isinstance(value, dict):
        return value
    given = (f for f in value.items() if (name, *f) != ("fileKeyRef", "optional", False))
    return {key: _without_file_defaults(item, key) for key, item in given}


def _essence(value: Any) -> Any:
    if isinstance(value, list):
        return [_essence(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = ((name, _essence(item)) for name, item in value.items())
    return dict(f for f in fields if f[1] not in (None, "", [], {}) and f not in _DEFAULTS)
