"""The RayCluster reconcile: observe its pods, decide, write."""

from collections.abc import Sequence
from functools import partial

from trimtab import ApiError, Conflict, Context, Pod, Requeue, Service, TerminalError
from trimtab.controllers.ray import auth, keys
from trimtab.controllers.ray.cluster import (
    auth_env,
    children,
    deletion,
    idle_timeout,
    isolation,
    mtls,
    storage,
)
from trimtab.controllers.ray.cluster.auth_env import AuthEnv
from trimtab.controllers.ray.cluster.controller import clusters, pods_by_cluster
from trimtab.controllers.ray.cluster.health import is_head
from trimtab.controllers.ray.cluster.plan import Plan, decide, suspended_workers
from trimtab.controllers.ray.cluster.scaling import NewWorker
from trimtab.controllers.ray.cluster.status import (
    Failure,
    is_stopped,
    is_suspending,
    status_of,
    while_stopping,
)
from trimtab.controllers.ray.cluster.validation import rejection_of
from trimtab.controllers.ray.models.cluster import RayCluster
from trimtab.controllers.ray.networking import head_service_name
from trimtab.controllers.ray.ownership import own_pods
from trimtab.controllers.ray.pods.build import head_pod, worker_pod
from trimtab.controllers.ray.scheduling import scheduler_of
from trimtab.controllers.ray.settings import Gate, RaySettings
from trimtab.controllers.ray.validation import is_ours
from trimtab.controllers.ray.writes import Writes


@clusters.reconcile
def reconcile(cluster: RayCluster, ctx: Context) -> Requeue | None:
    writes = Writes(cluster, ctx)
    try:
        waits = _serve(cluster, writes, ctx)
    except (ApiError, TerminalError) as error:
        if isinstance(error, Conflict) or not (poll := idle_timeout.enforce(cluster, writes, ctx)):
            raise
        # A backoff, or a wait for a change, would keep an idle cluster running.
        reason = error.reason if isinstance(error, TerminalError) else "ReconcileFailed"
        writes.warn_throttled(reason, str(error))
        return Requeue(after=poll)
    soonest = min(filter(None, (*waits, idle_timeout.enforce(cluster, writes, ctx))), default=None)
    return Requeue(after=soonest) if soonest else None


@clusters.finalize(keys.CLEANUP_FINALIZER, when=deletion.leaves_state_in_redis)
def clean_up_redis(cluster: RayCluster, ctx: Context) -> Requeue | None:
    return deletion.clean_up_redis(cluster, _pods(cluster, ctx), ctx)


def _serve(cluster: RayCluster, writes: Writes, ctx: Context) -> Sequence[float | None]:
    """Returns the seconds after which each thing that no watch reports is to be checked."""
    settings, with_conditions = ctx.settings(RaySettings), _has_conditions(ctx)
    rejection = rejection_of(cluster, settings) if is_ours(cluster) else None
    if rejection or not is_ours(cluster):
        _only_suspend(cluster, writes, ctx)
        if rejection:
            raise rejection
        return ()
    found = ctx.find(pods_by_cluster, cluster.name)
    pods, stopped = own_pods(found, cluster), is_stopped(cluster, with_conditions=with_conditions)
    if cluster.spec.suspend and pods and not stopped:
        ctx.set_status(cluster, while_stopping(cluster, pods, ctx.now))
        return ()
    plan = decide(cluster, pods, settings)

    try:
        # What stops pods goes first, since an edit can make any later step fail.
        if stopped:
            _clear(plan.clear, writes)
            plan = Plan()
        elif resting := suspended_workers(cluster, plan.delete_workers):
            writes.delete(resting, "WorkerPod")
            gone = {pod.name for pod in resting}
            plan.delete_workers = [pod for pod in plan.delete_workers if pod.name not in gone]
        storage.retain(cluster, ctx)
        if any(is_head(pod) and pod.is_leftover_of(cluster) for pod in found):
            return ()  # New workers would join it.
        isolation.provide(cluster, pods, writes, ctx)
        children.provide(cluster, writes, ctx)
        storage.provide(cluster, writes, ctx)
        issuance = mtls.provide(cluster, pods, writes, ctx)
        if not issuance.is_complete:
            plan.create_head, plan.create_workers = False, []
        _write_pods(cluster, plan, writes, ctx)
    except Conflict:
        raise
    except (ApiError, TerminalError) as error:
        _write_status(cluster, Failure(writes.failed, str(error)), ctx)
        raise
    _write_status(cluster, None, ctx)
    has_unwatched_children = scheduler_of(settings).group_kind or cluster.spec.head.enable_ingress
    return issuance.check_in, settings.poll_clusters if has_unwatched_children else None


def _only_suspend(cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    """An edit that we do not serve must not keep the pods that were made before it."""
    pods, with_conditions = _pods(cluster, ctx), _has_conditions(ctx)
    deletion.remember_head(cluster, pods, ctx)
    has_begun = is_suspending(cluster, with_conditions=with_conditions)
    # Without pods, the status of another manager's cluster is that manager's to write.
    if not (pods and (cluster.spec.suspend or has_begun)) and not (has_begun and is_ours(cluster)):
        return
    stopping = partial(while_stopping, now=ctx.now, with_conditions=with_conditions)
    cluster = ctx.set_status(cluster, stopping(cluster, pods))
    _clear(pods, writes)
    if pods and not _pods(cluster, ctx):
        ctx.set_status(cluster, stopping(cluster, []))


def _has_conditions(ctx: Context) -> bool:
    return ctx.settings(RaySettings).has(Gate.STATUS_CONDITIONS)


def _pods(cluster: RayCluster, ctx: Context) -> list[Pod]:
    return own_pods(ctx.find(pods_by_cluster, cluster.name), cluster)


def _write_status(cluster: RayCluster, failure: Failure | None, ctx: Context) -> None:
    name = head_service_name(cluster)
    service = next((each for each in ctx.owned(Service) if each.name == name), None)
    pods, with_conditions = _pods(cluster, ctx), _has_conditions(ctx)
    status = status_of(cluster, pods, service, failure, ctx.now, with_conditions=with_conditions)
    ctx.set_status(cluster, status)


def _clear(pods: Sequence[Pod], writes: Writes) -> None:
    """The head goes last: its stamp is what tells a later pass that the workers are outdated."""
    writes.delete([pod for pod in pods if not is_head(pod)], "Pod")
    writes.delete([pod for pod in pods if is_head(pod)], "Pod")


def _write_pods(cluster: RayCluster, plan: Plan, writes: Writes, ctx: Context) -> None:
    if plan.rival_heads:
        listed = ", ".join(pod.name for pod in plan.rival_heads)
        raise TerminalError(f"Delete all head pods but one: {listed}", reason="SeveralHeadPods")
    _clear(plan.clear, writes)
    for pod, stamp in plan.restamp:
        ctx.patch(pod, {"metadata": {"annotations": stamp}})
    writes.delete(plan.delete_heads, "HeadPod")
    writes.delete(plan.delete_workers, "WorkerPod")

    creates_pods = plan.create_head or plan.create_workers
    if not creates_pods and cluster.status.is_written:
        return
    theirs = auth_env.from_sources(cluster, _pods(cluster, ctx), ctx)
    if theirs is None and auth.needs_our_secret(cluster):
        writes.ensure(auth.new_secret(cluster))
    auth_env_of = theirs or (lambda _: auth.variables(cluster))
    if creates_pods:
        ctx.confirm_wanted()
    if plan.create_head and cluster.spec.uses_tls:
        ctx.event(cluster, "MTLSPKIReady", "cert-manager has issued the cluster's certificates")
    if plan.create_head:
        _create_head(cluster, auth_env_of, writes, ctx)
    _create_workers(cluster, plan.create_workers, auth_env_of, writes, ctx)


def _create_head(cluster: RayCluster, auth_env_of: AuthEnv, writes: Writes, ctx: Context) -> None:
    head = head_pod(cluster, ctx.settings(RaySettings), auth_env_of(cluster.spec.head))
    created: list[str] = []
    with writes.reported("Create", "HeadPod", created):
        created.append((ctx.create(head) if head.name else ctx.fill_slot(keys.HEAD, head)).name)


def _create_workers(
    cluster: RayCluster,
    workers: Sequence[NewWorker],
    auth_env_of: AuthEnv,
    writes: Writes,
    ctx: Context,
) -> None:
    def create(worker: NewWorker) -> str:
        settings, auth_variables = ctx.settings(RaySettings), auth_env_of(worker.group)
        pod = worker_pod(cluster, worker.group, worker.labels, settings, auth_variables)
        listed = worker.group.scale_strategy.workers_to_delete
        return ctx.fill_slot(worker.slot, pod, avoid=listed).name

    created: list[str] = []
    with writes.reported("Create", "WorkerPod", created):
        # In batches that double, so that a quota refuses a few pods and not hundreds.
        while batch := workers[len(created) : 2 * len(created) + 1]:
            created += ctx.parallel(create, batch)
