"""Whose an object is. Anyone may use a name or a label, so only the owner's UID counts. Pure."""

from collections.abc import Iterable

from trimtab import Object, Pod, Resource
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.models import RayCluster


def own_pods(pods: Iterable[Pod], cluster: RayCluster) -> list[Pod]:
    return [pod for pod in pods if pod.owner_uid == cluster.uid]


def is_head_of(pod: Pod, cluster: RayCluster) -> bool:
    return pod.owner_uid == cluster.uid and pod.labels.get(keys.NODE_TYPE) == keys.HEAD


def taken(child: Object, owner: Resource) -> str:
    whose = f"{owner.kind.name} {owner.name}"
    return f"{child.kind.name} {child.name} already exists, and does not belong to {whose}"
