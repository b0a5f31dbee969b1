"""Asks Ray whether a cluster is in use, and suspends or deletes one that has been idle too long."""

from trimtab import Context, Invalid, Pod, Unapproved
from trimtab.controllers.ray import idleness
from trimtab.controllers.ray.dashboard import Dashboard, Unanswered, explained, head_of
from trimtab.controllers.ray.idleness import Activity, Policy, Tally
from trimtab.controllers.ray.models import RayCluster, RayJob
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.validation import is_ours
from trimtab.controllers.ray.writes import Writes

_REMEMBER_SECONDS = 3600


def enforce(cluster: RayCluster, writes: Writes, ctx: Context) -> float | None:
    """Returns the seconds until the next pass, which also carries a suspension out.

    The tally is in Redis, or each answer would be a write. If it is lost, the wait starts anew.
    """
    policy = _policy(cluster, writes, ctx)
    is_up = cluster.status.state == "ready" and not cluster.spec.suspend
    if not (policy and is_up and (head := head_of(cluster, ctx))):
        return None
    name, now = f"{cluster.uid} idle", ctx.now.timestamp()
    poll = policy.poll(shortest=ctx.settings(RaySettings).poll_jobs)
    before = Tally(*ctx.shared(name) or ())
    if 0 <= now - before.asked_at < poll:  # Something else caused this pass.
        return before.asked_at + poll - now
    tally = _observe(cluster, head, policy, before, poll, writes, ctx)
    ctx.share(name, list(tally), seconds=_REMEMBER_SECONDS)
    if tally.answered_at == now and tally.idle_seconds >= policy.seconds:
        _end(cluster, policy, ctx)
        ctx.share(name, list(Tally()), seconds=_REMEMBER_SECONDS)  # It may be resumed in time.
    return poll


def _policy(cluster: RayCluster, writes: Writes, ctx: Context) -> Policy | None:
    """A bad annotation stops nothing else, so the cluster is not called invalid."""
    try:
        policy = idleness.policy_of(cluster) if is_ours(cluster) else None
        if policy and policy.action == idleness.DELETE:
            ctx.author(cluster)
    except Unapproved as refusal:
        writes.warn_throttled(refusal.reason, str(refusal))
    except Invalid as error:
        writes.warn_throttled("InvalidIdleTimeout", str(error))
    else:
        return policy
    return None


def _observe(
    cluster: RayCluster,
    head: Pod,
    policy: Policy,
    before: Tally,
    poll: float,
    writes: Writes,
    ctx: Context,
) -> Tally:
    now, activity = ctx.now.timestamp(), None
    try:
        activity = Dashboard(cluster, ctx).activity()
    except Unanswered as error:
        writes.warn_throttled("DashboardUnavailable", f"Not counted as idle: {explained(error)}")
    tally = idleness.tallied(before, head, activity, now, poll)
    is_due = activity and tally.idle_seconds >= policy.seconds
    if is_due and idleness.is_awaited(cluster, ctx.list(RayJob, live=True)):
        return idleness.tallied(before, head, Activity(is_busy=True), now, poll)
    return tally


def _end(cluster: RayCluster, policy: Policy, ctx: Context) -> None:
    why = f"It was idle for {cluster.annotations[idleness.TIMEOUT].strip()}"
    if policy.action == idleness.DELETE:
        ctx.delete(cluster)
        ctx.event(cluster, "DeletedIdleCluster", why)
    else:
        ctx.patch(cluster, {"spec": {"suspend": True}})
        ctx.event(cluster, "SuspendedIdleCluster", f"{why}. Set spec.suspend to false to resume")
