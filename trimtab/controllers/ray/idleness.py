"""Whether a cluster has been idle for as long as its annotations allow. All pure.

Ray keeps no trace of a Serve application that is gone, so no later answer can vouch for a time in
which nobody asked. Idle time is therefore added up from one answer to the next.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from trimtab import Duration, Fault, Invalid, Pod, Resource
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.models import RayCluster, RayJob

TIMEOUT, ACTION = "trimtab/idle-timeout", "trimtab/idle-action"
SUSPEND, DELETE = "suspend", "delete"

_LONGEST_TIMEOUT_DAYS = 365
_LONGEST_POLL, _SLACK = 60, 10
_SECONDS: TypeAdapter[float] = TypeAdapter(Duration)
_KUEUE = "kueue.x-k8s.io/"
_SETTLED = ("Complete", "Failed", "ValidationFailed", "Suspended")


class Policy(NamedTuple):
    seconds: float
    action: str

    def poll(self, shortest: float) -> float:
        return max(min(self.seconds / 10, _LONGEST_POLL), shortest)


class Activity(NamedTuple):
    is_busy: bool
    history: str = ""
    """Differs once anything has begun or ended. That spares us comparing Ray's clock with ours."""


class Tally(NamedTuple):
    """Times are in seconds since the epoch."""

    asked_at: float = 0
    answered_at: float = 0
    idle_seconds: float = 0
    past: str | None = None
    """The head and the history of the last answer, if that said idle."""


def policy_of(cluster: RayCluster) -> Policy | None:
    """Raises `Invalid` if the annotations cannot be followed."""
    if TIMEOUT not in cluster.annotations and ACTION not in cluster.annotations:
        return None
    policy = Policy(_seconds(cluster.annotations.get(TIMEOUT, "")), action_of(cluster))
    if faults := list(_faults(cluster, policy)):
        raise Invalid(faults, subject=f"The idle timeout of RayCluster {cluster.key}")
    return policy


def action_of(obj: Resource) -> str:
    return obj.annotations.get(ACTION, SUSPEND).strip().lower()


def misplaced(holder: Resource) -> Iterator[Fault]:
    """On a job or a service."""
    for name in (TIMEOUT, ACTION):
        if name in holder.annotations:
            yield Fault(f"metadata.annotations.{name}", "is only for a RayCluster")


def tallied(before: Tally, head: Pod, activity: Activity | None, now: float, poll: float) -> Tally:
    """Without `activity`, Ray was silent. A short silence pauses the count, a long one ends it."""
    if activity is None:
        return before._replace(asked_at=now)
    if activity.is_busy:
        return Tally(now, now)
    restarts = [each.get("restartCount") for each in head.status.get("containerStatuses", [])]
    past, gap = f"{head.uid} {restarts} {activity.history}", now - before.answered_at
    if past != before.past or not 0 <= gap <= 3 * poll + _SLACK:
        return Tally(now, now, 0, past)
    was_silent = before.asked_at != before.answered_at
    return Tally(now, now, before.idle_seconds + (0 if was_silent else gap), past)


def is_awaited(cluster: RayCluster, jobs: Iterable[RayJob]) -> bool:
    """By a RayJob that Ray may not have heard of yet."""
    return any(
        job.spec.cluster_selector.get(keys.CLUSTER) == cluster.name and job.state not in _SETTLED
        for job in jobs
    )


def _seconds(text: str) -> float:
    try:
        return _SECONDS.validate_python(text.strip())
    except ValidationError:
        return 0


def _faults(cluster: RayCluster, policy: Policy) -> Iterator[Fault]:
    timeout, action = (f"metadata.annotations.{name}" for name in (TIMEOUT, ACTION))
    if not 0 < policy.seconds <= _LONGEST_TIMEOUT_DAYS * 24 * 3600:
        problem = f"must be a duration such as 30m or 2h, of up to {_LONGEST_TIMEOUT_DAYS} days"
        yield Fault(timeout, problem)
    if policy.action not in (SUSPEND, DELETE):
        yield Fault(action, "must be Suspend or Delete")
    if cluster.owner_uid or cluster.origin_kind != "RayCluster":
        yield Fault(timeout, "is not for a cluster with an owner, which decides when it ends")
    elif policy.action == SUSPEND and _is_queued(cluster):
        yield Fault(action, "must be Delete under Kueue, which would resume the cluster at once")


def _is_queued(cluster: RayCluster) -> bool:
    """Kueue marks the templates of what it admits, even if that names no queue."""
    template = cluster.spec.head.template.metadata
    marks = *cluster.labels, *template.labels, *template.annotations
    return any(name.startswith(_KUEUE) for name in marks)
