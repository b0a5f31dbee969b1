"""Stops a job and takes its children away. None of this needs a valid spec."""

from contextlib import suppress

from trimtab import Context, Invalid, Job, Requeue
from trimtab.controllers.ray.dashboard import Dashboard, Unanswered
from trimtab.controllers.ray.job import deletion, lookups, own_cluster
from trimtab.controllers.ray.job import status as states
from trimtab.controllers.ray.models import RayCluster, RayJob
from trimtab.controllers.ray.scheduling import Gang, pod_groups
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.writes import Writes


def stop_on_ray(job: RayJob, ctx: Context) -> None:
    status = job.status
    unfinished = status.dashboard_url and status.job_status not in states.RAY_ENDINGS
    with suppress(Unanswered, Invalid):
        if unfinished and status.job_id and (cluster := lookups.cluster_of(job, ctx)):
            Dashboard(cluster, ctx).stop(status.job_id)


def end_attempt(job: RayJob, writes: Writes, ctx: Context) -> RayJob:
    """For a suspension or a retry."""
    if job.borrows_cluster:
        stop_on_ray(job, ctx)
    writes.delete(ctx.owned(RayCluster), "RayCluster")
    writes.delete(ctx.owned(Job), "RayJobSubmitter")
    if lookups.has_children(ctx):
        return job
    _release_gang(job, ctx)
    return ctx.set_status(job, states.cleared(job))


def delete_what_is_due(job: RayJob, writes: Writes, ctx: Context) -> Requeue | None:
    due, next_in = deletion.decide(job, ctx.settings(RaySettings), ctx.now)
    if due == "DeleteSelf":
        ctx.delete(job)
        return None
    if due == "DeleteCluster":
        writes.delete(ctx.owned(RayCluster), "RayCluster")
    for cluster in ctx.owned(RayCluster) if due == "DeleteWorkers" else ():
        if cluster.spec.active_groups and not cluster.terminating:
            with writes.reported("Update", "RayCluster", [cluster.name]):
                ctx.patch(cluster, own_cluster.without_workers(cluster))
    _release_gang(job, ctx)
    return None if next_in is None else Requeue(after=next_in)


def _release_gang(job: RayJob, ctx: Context) -> None:
    if not job.borrows_cluster:
        cluster = lookups.cluster_of(job, ctx)
        remains = cluster.spec if cluster and not cluster.terminating else None
        pod_groups.release(Gang(job, remains), ctx)
