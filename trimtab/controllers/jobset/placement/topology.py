"""Exclusive placement: a Job's leader claims a topology domain, and the rest follow. Pure."""

from collections.abc import Iterable, Sequence

from trimtab import Node, Pod, is_label_value
from trimtab.controllers.jobset import keys
from trimtab.kinds import LabelSelectorRequirement, PodAffinityTerm


def is_placed_by_us(pod: Pod) -> bool:
    """Under the node-selector strategy the user has labelled the nodes, and we stay out of it."""
    return (
        keys.JOBSET_NAME in pod.annotations and keys.NODE_SELECTOR_STRATEGY not in pod.annotations
    )


def topology_key(pod: Pod) -> str | None:
    return pod.annotations.get(keys.EXCLUSIVE_TOPOLOGY) if is_placed_by_us(pod) else None


def is_leader(pod: Pod) -> bool:
    return pod.annotations.get(keys.COMPLETION_INDEX) == "0"


def is_alive(pod: Pod) -> bool:
    return not (pod.terminating or pod.finished)


def is_placed_leader(pod: Pod) -> bool:
    return bool(topology_key(pod) and is_leader(pod) and pod.node_name and is_alive(pod))


def priority_label(pod: Pod) -> str | None:
    """A negative priority cannot be a label's value."""
    usable = pod.priority is not None and is_label_value(str(pod.priority))
    return str(pod.priority) if usable else None


def leader_of(follower: Pod, candidates: Iterable[Pod]) -> Pod | None:
    """Pods of an earlier attempt belong to another Job of the same name, and do not count."""
    leaders = [pod for pod in _teammates(follower, candidates) if is_leader(pod)]
    return leaders[0] if len(leaders) == 1 else None


def misplaced_followers(leader: Pod, candidates: Iterable[Pod], domain: str) -> Sequence[Pod]:
    """All of the followers if any selects another domain, and otherwise none."""
    key = topology_key(leader) or ""
    followers = [pod for pod in _teammates(leader, candidates) if not is_leader(pod)]
    return followers if any(pod.node_selector.get(key) != domain for pod in followers) else []


def exclusive_terms(leader: Pod, key: str) -> tuple[PodAffinityTerm, PodAffinityTerm]:
    """To stay with this Job, and to stay away from other Jobs of equal priority."""
    own = [leader.labels.get(keys.JOB_KEY, "")]
    priority = priority_label(leader)
    together: list[LabelSelectorRequirement] = [
        {"key": keys.JOB_KEY, "operator": "In", "values": own}
    ]
    apart: list[LabelSelectorRequirement] = [
        {"key": keys.JOB_KEY, "operator": "Exists"},
        {"key": keys.JOB_KEY, "operator": "NotIn", "values": own},
        {"key": keys.PRIORITY, "operator": "In", "values": [priority]}
        if priority
        else {"key": keys.PRIORITY, "operator": "DoesNotExist"},
    ]
    return _term(together, key), _term(apart, key)


def _term(requirements: list[LabelSelectorRequirement], key: str) -> PodAffinityTerm:
    return {
        "labelSelector": {"matchExpressions": requirements},
        "topologyKey": key,
        "namespaceSelector": {},
    }


def _teammates(pod: Pod, candidates: Iterable[Pod]) -> list[Pod]:
    return [each for each in candidates if each.owner_uid == pod.owner_uid and is_alive(each)]


def domain_of(node: Node | None, key: str) -> str | None:
    return node.labels.get(key) if node else None
