"""Digests that tell whether something has changed in a way that matters."""

import base64
import hashlib

from trimtab import JSON, canonical, merged
from trimtab.controllers.ray.json_text import compact
from trimtab.controllers.ray.models.cluster import ClusterSpec
from trimtab.kinds import Container, ResourceRequirements

# Queueing systems and the autoscaler edit these on a live cluster.
_OF_ANY_GROUP = {"template": {"spec": {"tolerations": None, "schedulingGates": None}}}
_OF_WORKERS = dict.fromkeys(("replicas", "minReplicas", "maxReplicas", "scaleStrategy"))
_OF_CLUSTER = dict.fromkeys(("upgradeStrategy", "suspend"))


def spec_hash(spec: ClusterSpec, groups: int | None = None) -> str:
    """Of the spec with only its first so many worker groups, by default all."""
    body = hashed_part(spec.to_json(), groups)
    for fields, group in zip(body["workerGroupSpecs"], spec.worker_group_specs, strict=False):
        fields["numOfHosts"] = group.hosts  # Go leaves a zero out, and the CRD then makes it one.
    return digest(canonical(body, ClusterSpec))


def hashed_part(spec: JSON, groups: int | None) -> JSON:
    body = merged(spec, _OF_CLUSTER | {"headGroupSpec": _OF_ANY_GROUP})
    workers: list[JSON] = body.get("workerGroupSpecs", [])[:groups]
    return body | {"workerGroupSpecs": [merged(w, _OF_ANY_GROUP | _OF_WORKERS) for w in workers]}


def containers_hash(containers: list[Container]) -> str:
    return digest(
        [
            [c["name"], c.get("image") or "", canonical(c.get("resources"), ResourceRequirements)]
            for c in containers
        ]
    )


def digest(value: object) -> str:
    hashed = hashlib.sha1(compact(value).encode(), usedforsecurity=False)
    return base64.b32hexencode(hashed.digest()).decode()
