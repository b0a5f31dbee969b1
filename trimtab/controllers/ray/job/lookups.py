"""Finds a job's cluster and its submitter."""

from trimtab import Context, Job, is_dns_subdomain
from trimtab.controllers.ray.cluster.health import is_dead
from trimtab.controllers.ray.dashboard import head_of
from trimtab.controllers.ray.job import submitter_state
from trimtab.controllers.ray.job.submitter_state import Submitter
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.models.job import SIDECAR, RayJob


def cluster_of(job: RayJob, ctx: Context) -> RayCluster | None:
    name = job.status.ray_cluster_name or ""
    if job.borrows_cluster:
        return ctx.get(RayCluster, name) if is_dns_subdomain(name) else None
    return next((each for each in ctx.owned(RayCluster) if each.name == name), None)


def has_children(ctx: Context) -> bool:
    return bool(ctx.owned(RayCluster)) or bool(ctx.owned(Job))


def submitter_of(job: RayJob, cluster: RayCluster | None, ctx: Context) -> Submitter | None:
    if job.spec.mode != SIDECAR:
        return next(map(submitter_state.of_job, ctx.owned(Job)), None)
    if cluster and (head := head_of(cluster, ctx)):
        return submitter_state.of_head(head)
    # A lost head fails the job, so the cache's word for that is not enough.
    name = job.status.ray_cluster_name or ""
    live = ctx.get(RayCluster, name, live=True) if is_dns_subdomain(name) else None
    is_own = live is not None and live.owner_uid == job.uid
    return submitter_state.of_head(head_of(live, ctx, live=True) if live and is_own else None)


def has_ended_early(job: RayJob, cluster: RayCluster, ctx: Context) -> bool:
    """A sidecar does not wait for workers, and once it has ended the cluster is never ready."""
    head = head_of(cluster, ctx) if job.spec.mode == SIDECAR else None
    if head is None or head.terminating or is_dead(head):
        return False
    sidecar = submitter_state.of_head(head)
    return sidecar is not None and sidecar.has_ended
