"""Digests that tell whether something has changed in a way that matters."""

import base64
import hashlib
from typing import Any

from trimtab import JSON, merged
from trimtab.controllers.ray.documents import compact
from trimtab.controllers.ray.models.cluster import ClusterSpec

# Queueing systems and the autoscaler edit these on a live cluster.
_OF_ANY_GROUP = {"template": {"spec": {"tolerations": None, "schedulingGates": None}}}
_OF_WORKERS = dict.fromkeys(("replicas", "minReplicas", "maxReplicas", "scaleStrategy"))
_OF_CLUSTER = dict.fromkeys(("upgradeStrategy", "suspend"))
# One CRD fills these in and another does not, which must not look like an edit.
_DEFAULTS = (("protocol", "TCP"), ("numOfHosts", 1), ("priority", 0))


def spec_hash(spec: ClusterSpec, groups: int | None = None) -> str:
    """Of the spec with only its first so many worker groups, by default all."""
    body = merged(spec.to_json(), _OF_CLUSTER | {"headGroupSpec": _OF_ANY_GROUP})
    workers: list[JSON] = body.get("workerGroupSpecs", [])[:groups]
    body["workerGroupSpecs"] = [merged(each, _OF_ANY_GROUP | _OF_WORKERS) for each in workers]
    return digest(_essence(body))


def digest(value: object) -> str:
    hashed = hashlib.sha1(compact(value).encode(), usedforsecurity=False)
    return base64.b32hexencode(hashed.digest()).decode()


def _essence(value: Any) -> Any:
    if isinstance(value, list):
        return [_essence(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = ((name, _essence(item)) for name, item in value.items())
    return dict(f for f in fields if f[1] not in (None, "", [], {}) and f not in _DEFAULTS)
