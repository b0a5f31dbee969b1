"""What happens as a fault-tolerant cluster is deleted: its keys are removed from its Redis."""

from collections.abc import Sequence

from trimtab import ApiError, Context, Job, Pod, Requeue
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster import cleanup
from trimtab.controllers.ray.cluster.health import is_head
from trimtab.controllers.ray.cluster.validation import rejection_of
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.validation import is_ours
from trimtab.controllers.ray.writes import Writes

_RETRY_SECONDS = 5
_REMEMBER_SECONDS = 90 * 24 * 3600


def leaves_state_in_redis(cluster: RayCluster, ctx: Context) -> bool:
    """Whether its spec says so, and can be believed."""
    settings = ctx.settings(RaySettings)
    wanted = cluster.uses_redis and settings.clean_up_redis and is_ours(cluster)
    return wanted and not rejection_of(cluster, settings)


def remember_head(cluster: RayCluster, pods: Sequence[Pod], ctx: Context) -> None:
    """After a bad edit only the head knows its Redis, and it goes before the clean-up starts."""
    if keys.CLEANUP_FINALIZER not in cluster.finalizers:
        return
    for head in filter(is_head, pods):
        has_redis = keys.STORAGE_NAMESPACE in head.annotations
        if has_redis and keys.is_on(head.annotations, keys.FAULT_TOLERANT):
            job = cleanup.job_like(head, cluster, ctx.settings(RaySettings))
            ctx.share(_memory_of(cluster), job.to_json(), seconds=_REMEMBER_SECONDS)


def clean_up_redis(cluster: RayCluster, pods: Sequence[Pod], ctx: Context) -> Requeue | None:
    job = next((j for j in ctx.owned(Job) if j.name == cleanup.job_name(cluster)), None)
    has_ended = job and (job.true_condition("Complete") or job.true_condition("Failed"))
    if has_ended or not ctx.settings(RaySettings).clean_up_redis:
        return None
    wanted = job or _cleanup_job(cluster, pods, ctx)
    if wanted is None:
        note = "Its spec no longer says where its Redis is. The cluster's keys may remain there"
        ctx.event(cluster, "RedisCleanupSkipped", note, warning=True)
        return None
    remaining = (cleanup.gives_up_at(cluster) - ctx.now).total_seconds()
    if remaining <= 0:
        note = "The clean-up did not end in time. The cluster's keys may remain in its Redis"
        ctx.event(cluster, "ForceDeletedStuckCluster", note, warning=True)
        return None

    writes = Writes(cluster, ctx)
    # A head would write its keys again, and a foreground deletion would take the Job too.
    too_soon = any(map(is_head, pods)) or "foregroundDeletion" in cluster.finalizers
    try:
        writes.delete(pods, "Pod")
        if job is None and not too_soon:
            writes.create(wanted, "RedisCleanupJob")
    except ApiError:
        return Requeue(after=min(remaining, _RETRY_SECONDS))  # Backoff would overshoot.
    return Requeue(after=remaining)


def _cleanup_job(cluster: RayCluster, pods: Sequence[Pod], ctx: Context) -> Job | None:
    settings = ctx.settings(RaySettings)
    if not leaves_state_in_redis(cluster, ctx):
        remember_head(cluster, pods, ctx)
        if remembered := ctx.shared(_memory_of(cluster)):
            return Job(**remembered)
    can_tell = cluster.uses_redis and cluster.spec.head.template.spec.containers
    return cleanup.cleanup_job(cluster, settings) if can_tell else None


def _memory_of(cluster: RayCluster) -> str:
    return f"{cluster.uid} clean-up"
