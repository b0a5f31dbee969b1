"""The RayCluster reconcile: observe its pods, decide, write."""

from collections.abc import Sequence

from trimtab import ApiError, Conflict, Context, Pod, Requeue, Service, TerminalError
from trimtab.controllers.ray import auth, keys
from trimtab.controllers.ray.cluster import auth_env, children, deletion
from trimtab.controllers.ray.cluster.auth_env import AuthEnv
from trimtab.controllers.ray.cluster.controller import clusters, pods_by_cluster
from trimtab.controllers.ray.cluster.health import is_head
from trimtab.controllers.ray.cluster.plan import Plan, decide
from trimtab.controllers.ray.cluster.scaling import NewWorker
from trimtab.controllers.ray.cluster.status import (
    SUSPENDED,
    SUSPENDING,
    Failure,
    status_of,
    while_stopping,
)
from trimtab.controllers.ray.cluster.validation import rejection_of
from trimtab.controllers.ray.models.cluster import RayCluster
from trimtab.controllers.ray.networking import head_service_name
from trimtab.controllers.ray.ownership import own_pods
from trimtab.controllers.ray.pods.build import head_pod, worker_pod
from trimtab.controllers.ray.scheduling import scheduler_of
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.validation import is_ours
from trimtab.controllers.ray.writes import Writes


@clusters.reconcile
def reconcile(cluster: RayCluster, ctx: Context) -> Requeue | None:
    settings, writes = ctx.settings(RaySettings), Writes(cluster, ctx)
    rejection = rejection_of(cluster, settings) if is_ours(cluster) else None
    if rejection or not is_ours(cluster):
        _only_suspend(cluster, writes, ctx)
        if rejection:
            raise rejection
        return None
    found = ctx.find(pods_by_cluster, cluster.name)
    pods, status = own_pods(found, cluster), cluster.status
    if cluster.spec.suspend and pods and not (status.holds(SUSPENDING) or status.holds(SUSPENDED)):
        ctx.set_status(cluster, while_stopping(cluster, pods, ctx.now))
        return None
    plan = decide(cluster, pods, settings)

    try:
        if status.holds(SUSPENDING) or status.holds(SUSPENDED):
            _clear(plan.clear, writes)  # First, since an edit can make any later step fail.
            plan = Plan()
        if any(is_head(pod) and pod.is_leftover_of(cluster) for pod in found):
            return None  # New workers would join it.
        children.provide(cluster, writes, ctx)
        _write_pods(cluster, plan, writes, ctx)
    except Conflict:
        raise
    except (ApiError, TerminalError) as error:
        _write_status(cluster, Failure(writes.failed, str(error)), ctx)
        raise
    _write_status(cluster, None, ctx)
    has_unwatched_children = scheduler_of(settings).group_kind or cluster.spec.head.enable_ingress
    return Requeue(after=settings.poll_clusters) if has_unwatched_children else None


@clusters.finalize(keys.CLEANUP_FINALIZER, when=deletion.leaves_state_in_redis)
def clean_up_redis(cluster: RayCluster, ctx: Context) -> Requeue | None:
    return deletion.clean_up_redis(cluster, _pods(cluster, ctx), ctx)


def _only_suspend(cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    """An edit that we do not serve must not keep the pods that were made before it."""
    pods = _pods(cluster, ctx)
    deletion.remember_head(cluster, pods, ctx)
    has_begun = cluster.status.holds(SUSPENDING)
    # Without pods, the status of another manager's cluster is that manager's to write.
    if not (pods and (cluster.spec.suspend or has_begun)) and not (has_begun and is_ours(cluster)):
        return
    cluster = ctx.set_status(cluster, while_stopping(cluster, pods, ctx.now))
    _clear(pods, writes)
    if pods and not _pods(cluster, ctx):
        ctx.set_status(cluster, while_stopping(cluster, [], ctx.now))


def _pods(cluster: RayCluster, ctx: Context) -> list[Pod]:
    return own_pods(ctx.find(pods_by_cluster, cluster.name), cluster)


def _write_status(cluster: RayCluster, failure: Failure | None, ctx: Context) -> None:
    name = head_service_name(cluster)
    service = next((each for each in ctx.owned(Service) if each.name == name), None)
    ctx.set_status(cluster, status_of(cluster, _pods(cluster, ctx), service, failure, ctx.now))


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
    if not creates_pods and cluster.status.conditions:
        return
    theirs = auth_env.from_sources(cluster, _pods(cluster, ctx), ctx)
    if theirs is None and auth.needs_our_secret(cluster):
        writes.ensure(auth.new_secret(cluster))
    auth_env_of = theirs or (lambda _: auth.variables(cluster))
    if creates_pods:
        ctx.confirm_wanted()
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
