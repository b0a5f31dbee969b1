"""A leader pod's reconcile: delete its followers if they select another domain."""

from datetime import datetime

from trimtab import JSON, Condition, Context, Node, Pod, TrimtabError
from trimtab.controllers.jobset import keys
from trimtab.controllers.jobset.placement import topology
from trimtab.controllers.jobset.placement.controller import by_job_key, leaders
from trimtab.controllers.jobset.settings import JobSetSettings


@leaders.reconcile
def evict_misplaced_followers(leader: Pod, ctx: Context) -> None:
    if ctx.settings(JobSetSettings).is_trial or not topology.is_placed_leader(leader):
        return
    key = topology.topology_key(leader) or ""
    domain = topology.domain_of(ctx.get(Node, leader.node_name), key)
    if domain is None:
        raise TrimtabError(f"node {leader.node_name} is missing, or has no label {key}")
    team = ctx.find(by_job_key, leader.labels.get(keys.JOB_KEY, ""))

    def evict(pod: Pod) -> None:
        ctx.delete(ctx.set_status(pod, _disrupted(pod, ctx.now)))

    ctx.parallel(evict, topology.misplaced_followers(leader, team, domain))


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
