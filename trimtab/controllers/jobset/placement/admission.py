"""The pod webhooks: a leader claims a domain, and its followers wait for it and join it."""

from typing import Final

from trimtab import Denied, Node, Permission, Pod, Review
from trimtab.controllers.jobset import keys
from trimtab.controllers.jobset.controller import jobsets
from trimtab.controllers.jobset.placement import topology
from trimtab.controllers.jobset.placement.controller import READ_NODES

_REQUIRED: Final = "requiredDuringSchedulingIgnoredDuringExecution"
_FIND_LEADERS = Permission(Pod, "list")


@jobsets.mutate(
    Pod, "mpod.kb.io", selector=keys.JOBSET_NAME, permissions=[_FIND_LEADERS, READ_NODES]
)
def steer_pod(pod: Pod, review: Review[Pod]) -> Pod | None:
    if not topology.is_placed_by_us(pod):
        return None
    if priority := topology.priority_label(pod):
        pod.metadata["labels"][keys.PRIORITY] = priority
    if (key := topology.topology_key(pod)) is None:
        return pod

    if topology.is_leader(pod):
        affinity = pod.spec.setdefault("affinity", {})
        together, apart = topology.exclusive_terms(pod, key)
        affinity.setdefault("podAffinity", {}).setdefault(_REQUIRED, []).append(together)
        affinity.setdefault("podAntiAffinity", {}).setdefault(_REQUIRED, []).append(apart)
    elif leader := _scheduled_leader(pod, review):
        domain = topology.domain_of(review.get(Node, leader.node_name), key)
        if domain is None:
            raise Denied(f"the leader's node {leader.node_name} is missing, or has no label {key}")
        pod.spec["nodeSelector"] = {**pod.node_selector, key: domain}
    return pod


@jobsets.validate(
    Pod, "vpod.kb.io", operations=["CREATE"], selector=keys.JOBSET_NAME, permissions=[_FIND_LEADERS]
)
def hold_back_follower(pod: Pod, review: Review[Pod]) -> None:
    """The Job controller retries a refused follower, by when its leader has been scheduled."""
    key = topology.topology_key(pod)
    if key is None or topology.is_leader(pod):
        return
    if not pod.node_selector:
        raise Denied("follower pod node selector not set")
    if key not in pod.node_selector:
        raise Denied(f"follower pod node selector lacks the topology key {key}")
    if not _scheduled_leader(pod, review):
        raise Denied("the follower's leader pod is not scheduled yet; this will be retried")


def _scheduled_leader(follower: Pod, review: Review[Pod]) -> Pod | None:
    job_key = follower.labels.get(keys.JOB_KEY, "")
    # Asking for the whole Job would cost its size for each follower.
    first = review.list(Pod, {keys.JOB_KEY: job_key, keys.COMPLETION_INDEX: "0"})
    leader = topology.leader_of(follower, first)
    return leader if leader and leader.node_name else None
