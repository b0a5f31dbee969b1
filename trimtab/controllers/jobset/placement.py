"""The pod webhooks and the pod reconciler that carry out exclusive placement."""

from datetime import datetime
from typing import Final

from trimtab import (
    JSON,
    Condition,
    Context,
    Controller,
    Denied,
    Node,
    Permission,
    Pod,
    Review,
    TrimtabError,
)
from trimtab.controllers.jobset import keys, topology
from trimtab.controllers.jobset.config import JobSetSettings
from trimtab.controllers.jobset.controller import jobsets

_REQUIRED: Final = "requiredDuringSchedulingIgnoredDuringExecution"
_READ_NODES = Permission(Node, "get")
_FIND_LEADERS = Permission(Pod, "list")

leaders = Controller(
    "jobset-placement",
    Pod,
    selector=keys.JOBSET_NAME,
    when=topology.is_placed_leader,
    parent=jobsets,
    permissions=[
        _READ_NODES,
        Permission(Pod, "delete"),
        Permission(Pod, "patch", subresource="status"),
    ],
)


@leaders.index(Pod)
def by_job_key(pod: Pod) -> list[str]:
    exclusive = keys.EXCLUSIVE_TOPOLOGY in pod.annotations and keys.JOB_KEY in pod.labels
    return [pod.labels[keys.JOB_KEY]] if exclusive else []


@leaders.reconcile
def evict_misplaced_followers(leader: Pod, ctx: Context) -> None:
    if ctx.settings(JobSetSettings).is_trial or not topology.is_placed_leader(leader):
        return
    key = topology.topology_key(leader) or ""
    domain = _domain_of(ctx.get(Node, leader.node_name), key)
    if domain is None:
        raise TrimtabError(f"node {leader.node_name} is missing, or has no label {key}")
    team = ctx.find(by_job_key, leader.labels.get(keys.JOB_KEY, ""))

    def evict(pod: Pod) -> None:
        ctx.delete(ctx.set_status(pod, _disrupted(pod, ctx.now)))

    ctx.parallel(evict, topology.misplaced_followers(leader, team, domain))


@jobsets.mutate(
    Pod, "mpod.kb.io", selector=keys.JOBSET_NAME, permissions=[_FIND_LEADERS, _READ_NODES]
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
        domain = _domain_of(review.get(Node, leader.node_name), key)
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


def _domain_of(node: Node | None, key: str) -> str | None:
    return node.labels.get(key) if node else None


def _disrupted(pod: Pod, now: datetime) -> JSON:
    condition = Condition(
        type="DisruptionTarget",
        status="True",
        reason="ExclusivePlacementViolation",
        message="Pod violated JobSet exclusive placement policy",
        last_transition_time=now.replace(microsecond=0),
    )
    others = [each for each in pod.status.get("conditions", []) if each["type"] != condition.type]
    return {**pod.status, "conditions": [*others, condition.to_json()]}
