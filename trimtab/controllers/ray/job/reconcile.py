"""The RayJob reconcile: one step of its state machine."""

from trimtab import (
    ApiError,
    Conflict,
    Context,
    Job,
    Requeue,
    TerminalError,
)
from trimtab.controllers.ray import auth, keys, networking
from trimtab.controllers.ray.dashboard import PATIENCE, Dashboard, Unanswered, explained, head_of
from trimtab.controllers.ray.job import (
    entrypoint,
    own_cluster,
    submission,
    teardown,
)
from trimtab.controllers.ray.job import status as states
from trimtab.controllers.ray.job.controller import jobs
from trimtab.controllers.ray.job.lookups import (
    cluster_of,
    has_children,
    has_ended_early,
    submitter_of,
)
from trimtab.controllers.ray.job.scheduled import record_launch
from trimtab.controllers.ray.job.submitter_state import Submitter
from trimtab.controllers.ray.job.validation import rejection_of
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.models.job import HTTP, K8S_JOB, SIDECAR, JobStatus, RayJob
from trimtab.controllers.ray.scheduling import pod_groups
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.status import changed
from trimtab.controllers.ray.validation import is_ours
from trimtab.controllers.ray.writes import Writes


@jobs.reconcile
def reconcile(job: RayJob, ctx: Context) -> Requeue | None:
    settings, writes = ctx.settings(RaySettings), Writes(job, ctx)
    if job.state == states.NEW:
        record_launch(job, ctx)
    if not is_ours(job):
        # An edit can add `managedBy` to a job that we have started.
        began_here = keys.JOB_FINALIZER in job.finalizers or has_children(ctx)
        return _only_stop(job, writes, ctx)[1] if began_here else None
    if rejection := rejection_of(job, settings):
        job, wake = _only_stop(job, writes, ctx)
        if job.state in (states.NEW, states.INVALID):
            ctx.set_status(job, states.rejected(job, str(rejection)))
        if wake is None:
            raise rejection
        writes.warn_throttled(rejection.reason, str(rejection))
        return wake
    try:
        return _advance(job, writes, ctx)
    except (ApiError, TerminalError) as error:
        if isinstance(error, Conflict) or not states.deadlines(job):
            raise
        # A backoff, or a wait for a change, would outlast the deadline.
        reason = error.reason if isinstance(error, TerminalError) else "ReconcileFailed"
        writes.warn_throttled(reason, str(error))
        return _wake(job, ctx, settings.poll_jobs * PATIENCE)


def _only_stop(job: RayJob, writes: Writes, ctx: Context) -> tuple[RayJob, Requeue | None]:
    """After an edit that we do not serve, suspension, deadlines and deletion still apply."""
    if status := states.interrupted(job, ctx.now):
        job = ctx.set_status(job, status)
    if job.state in (states.SUSPENDING, states.RETRYING):
        return teardown.end_attempt(job, writes, ctx), None
    if job.state in (states.COMPLETE, states.FAILED):
        return job, teardown.delete_what_is_due(job, writes, ctx)
    return job, _wake(job, ctx)


def _advance(job: RayJob, writes: Writes, ctx: Context) -> Requeue | None:
    if status := states.interrupted(job, ctx.now):
        ctx.set_status(job, status)
        return None

    match job.state:
        case states.INITIALIZING:
            return _initialize(job, writes, ctx)
        case states.WAITING:
            ctx.set_status(job, states.identified(job))
            return _wake(job, ctx)
        case states.RUNNING:
            return _follow(job, writes, ctx)
        case states.SUSPENDING | states.SUSPENDED | states.RETRYING:
            teardown.end_attempt(job, writes, ctx)
        case states.COMPLETE | states.FAILED:
            return teardown.delete_what_is_due(job, writes, ctx)
        case _:
            ctx.set_status(job, states.started(job, ctx.now))
            if note := entrypoint.warning(job):
                writes.warn_throttled("UnquotedEntrypoint", note)
    return None


def _is_served(job: RayJob, ctx: Context) -> bool:
    return is_ours(job) and not rejection_of(job, ctx.settings(RaySettings))


@jobs.finalize(keys.JOB_FINALIZER, when=_is_served)
def stop(job: RayJob, ctx: Context) -> None:
    teardown.stop_on_ray(job, ctx)


def _initialize(job: RayJob, writes: Writes, ctx: Context) -> Requeue | None:
    settings, cluster = ctx.settings(RaySettings), _cluster(job, writes, ctx)
    status = job.status
    is_up = cluster and (cluster.status.state == "ready" or has_ended_early(job, cluster, ctx))
    if cluster and cluster.spec.uses_kubernetes_tokens:  # We could neither follow nor stop the job.
        note = f"RayCluster {cluster.name} {auth.NEVER_CALLED}"
        writes.warn_throttled("DashboardUnavailable", note)
    elif cluster and is_up and networking.has_dashboard_address(cluster):
        _point_service(job, cluster, writes, ctx)
        if job.spec.mode == K8S_JOB and not ctx.owned(Job):
            _create_submitter(job, cluster, writes, ctx)
        status = states.launched(job, networking.dashboard_address(cluster, settings))
    ctx.set_status(job, _mirroring(status, cluster))
    is_unwatched = job.borrows_cluster or job.spec.mode == SIDECAR
    return _wake(job, ctx, settings.poll_jobs if is_unwatched else None)


def _follow(job: RayJob, writes: Writes, ctx: Context) -> Requeue | None:
    settings = ctx.settings(RaySettings)
    # A sidecar in a new cluster would run the job again, and no retry would count that.
    cluster = cluster_of(job, ctx) if job.spec.mode == SIDECAR else _cluster(job, writes, ctx)
    submitter = submitter_of(job, cluster, ctx)
    answer: states.Answer = Unanswered(f"RayCluster {job.status.ray_cluster_name} does not exist")
    if submitter and submitter.head_is_lost:
        answer = None
    elif cluster:
        _point_service(job, cluster, writes, ctx)
        answer = _ask(job, cluster, submitter, writes, ctx)
    status = states.followed(job, submitter, answer, settings, ctx.now)
    ctx.set_status(job, _mirroring(status, cluster))
    return _wake(job, ctx, settings.poll_jobs * (PATIENCE if isinstance(answer, Unanswered) else 1))


def _ask(
    job: RayJob, cluster: RayCluster, submitter: Submitter | None, writes: Writes, ctx: Context
) -> states.Answer:
    """And submit the job if Ray does not know it."""
    dashboard = Dashboard(cluster, ctx)
    try:
        report = dashboard.job(job.status.job_id or "")
        if not states.needs_submitting(job, submitter, report):
            return report
        if job.spec.mode == HTTP:
            ctx.confirm_current(job)
            dashboard.submit(submission.request(job))
            return None
    except Unanswered as error:
        writes.warn_throttled("DashboardUnavailable", explained(error))
        return error
    if networking.has_dashboard_address(cluster):
        _create_submitter(job, cluster, writes, ctx)
    return None


def _create_submitter(job: RayJob, cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    head = head_of(cluster, ctx)
    auth_variables = auth.of_head(head) if head else auth.variables(cluster)
    wanted = submission.submitter(job, cluster, auth_variables, ctx.settings(RaySettings))
    ctx.confirm_current(job)
    writes.create(wanted, "RayJobSubmitter")


def _cluster(job: RayJob, writes: Writes, ctx: Context) -> RayCluster | None:
    """The job's own is created if it is missing, and found by the next pass."""
    cluster, spec = cluster_of(job, ctx), job.spec.ray_cluster_spec
    name = job.status.ray_cluster_name
    if job.borrows_cluster or spec is None:
        if cluster is None:
            writes.warn_throttled("RayClusterNotFound", f"RayCluster {name} does not exist")
        return cluster
    if cluster is None:
        ctx.author(job)
        ctx.confirm_current(job)  # It may have ended, and its cluster gone with it.
    wanted = cluster or own_cluster.new_cluster(job, spec, ctx.settings(RaySettings))
    pod_groups.reserve(submission.gang_of(job, wanted.spec), writes, ctx)
    if cluster is None:
        writes.create(wanted)
    return cluster


def _point_service(job: RayJob, cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    if not job.borrows_cluster and cluster.spec.head.template.spec.containers:
        wanted = networking.stable_head_service(job, cluster, ctx.settings(RaySettings))
        writes.point(wanted, cluster)


def _mirroring(status: JobStatus, cluster: RayCluster | None) -> JobStatus:
    return changed(status, ray_cluster_status=cluster.status) if cluster else status


def _wake(job: RayJob, ctx: Context, poll: float | None = None) -> Requeue | None:
    waits = [(each - ctx.now).total_seconds() for each in states.deadlines(job).values()]
    waits += [poll] if poll else []
    return Requeue(after=min(waits)) if waits else None
