"""The RayCluster reconcile: observe its pods, decide, write."""

from collections.abc import Iterable, Iterator, Sequence

from trimtab import (
    ApiError,
    ConfigMap,
    Conflict,
    Context,
    Controller,
    Job,
    Key,
    Permission,
    Pod,
    Requeue,
    Secret,
    Service,
    ServiceAccount,
    TerminalError,
)
from trimtab.controllers.ray import auth, config, keys
from trimtab.controllers.ray.cluster import deletion, logins, rbac, surroundings
from trimtab.controllers.ray.cluster.health import is_head, what_matters
from trimtab.controllers.ray.cluster.plan import Plan, decide
from trimtab.controllers.ray.cluster.scaling import Opening
from trimtab.controllers.ray.cluster.status import (
    SUSPENDED,
    SUSPENDING,
    Trouble,
    status_of,
    while_stopping,
)
from trimtab.controllers.ray.cluster.validation import objection_to
from trimtab.controllers.ray.kinds import PodGroup, Route
from trimtab.controllers.ray.models import RayJob, RayService
from trimtab.controllers.ray.models.cluster import AlphaRayCluster, RayCluster
from trimtab.controllers.ray.networking import head_service_name
from trimtab.controllers.ray.ownership import own_pods
from trimtab.controllers.ray.pods.build import head_pod, worker_pod
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.vetting import is_ours
from trimtab.controllers.ray.writes import Writes
from trimtab.kinds import Ingress, Role, RoleBinding

_RAY_PODS = f"{keys.CLUSTER},{keys.NODE_TYPE} in ({keys.HEAD},{keys.WORKER})"


def _permissions(settings: RaySettings) -> Iterator[Permission]:
    yield from rbac.GRANTED
    yield Permission(Pod, "create", "delete")
    yield Permission(Secret, "get", "create")
    yield Permission(ConfigMap, "get")
    yield Permission(RayJob, "get")
    yield Permission(RayService, "get")
    yield Permission(Route, "get", "create")
    if settings.batch_scheduler:
        yield Permission(PodGroup, "get", "create", "patch")


clusters = Controller(
    "ray",
    RayCluster,
    owns={
        Service: "",
        Job: keys.OUR_JOBS,
        **dict.fromkeys((ServiceAccount, Role, RoleBinding, Ingress), keys.CLUSTER),
    },
    settings=RaySettings,
    defines=[RayCluster, AlphaRayCluster],
    permissions=_permissions,
)
clusters.upstream_config(*config.FLAGS, variables=config.VARIABLES, file_silences_flags=True)(
    config.translate
)


@clusters.watch(Pod, selector=_RAY_PODS, changes=what_matters)
def cluster_of(pod: Pod) -> Iterable[Key]:
    return [Key(pod.namespace, pod.labels[keys.CLUSTER])]


@clusters.index(Pod)
def pods_by_cluster(pod: Pod) -> Iterable[str]:
    return [pod.labels[keys.CLUSTER]]


@clusters.reconcile
def reconcile(cluster: RayCluster, ctx: Context) -> Requeue | None:
    settings, writes = ctx.settings(RaySettings), Writes(cluster, ctx)
    objection = objection_to(cluster, settings) if is_ours(cluster) else None
    if objection or not is_ours(cluster):
        _only_suspend(cluster, writes, ctx)
        if objection:
            raise objection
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
        surroundings.provide(cluster, writes, ctx)
        _write_pods(cluster, plan, writes, ctx)
    except Conflict:
        raise
    except (ApiError, TerminalError) as error:
        _write_status(cluster, Trouble(writes.failed, str(error)), ctx)
        raise
    _write_status(cluster, None, ctx)
    has_unwatched_children = settings.batch_scheduler or cluster.spec.head.enable_ingress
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


def _write_status(cluster: RayCluster, trouble: Trouble | None, ctx: Context) -> None:
    name = head_service_name(cluster)
    service = next((each for each in ctx.owned(Service) if each.name == name), None)
    ctx.set_status(cluster, status_of(cluster, _pods(cluster, ctx), service, trouble, ctx.now))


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
    theirs = logins.from_sources(cluster, _pods(cluster, ctx), ctx)
    if theirs is None and auth.needs_our_secret(cluster):
        writes.ensure(auth.new_secret(cluster))
    login_of = theirs or (lambda _: auth.variables(cluster))
    if creates_pods:
        ctx.confirm_wanted()
    if plan.create_head:
        _create_head(cluster, login_of, writes, ctx)
    _create_workers(cluster, plan.create_workers, login_of, writes, ctx)


def _create_head(
    cluster: RayCluster, login_of: logins.Logins, writes: Writes, ctx: Context
) -> None:
    head = head_pod(cluster, ctx.settings(RaySettings), login_of(cluster.spec.head))
    created: list[str] = []
    with writes.reported("Create", "HeadPod", created):
        created.append((ctx.create(head) if head.name else ctx.fill_slot(keys.HEAD, head)).name)


def _create_workers(
    cluster: RayCluster,
    openings: Sequence[Opening],
    login_of: logins.Logins,
    writes: Writes,
    ctx: Context,
) -> None:
    def create(opening: Opening) -> str:
        settings, login = ctx.settings(RaySettings), login_of(opening.group)
        pod = worker_pod(cluster, opening.group, opening.labels, settings, login)
        listed = opening.group.scale_strategy.workers_to_delete
        return ctx.fill_slot(opening.slot, pod, avoid=listed).name

    created: list[str] = []
    with writes.reported("Create", "WorkerPod", created):
        # In batches that double, so that a quota refuses a few pods and not hundreds.
        while batch := openings[len(created) : 2 * len(created) + 1]:
            created += ctx.parallel(create, batch)
