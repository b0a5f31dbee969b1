"""The RayCluster reconcile: observe its pods, decide, write."""

from collections.abc import Iterable, Iterator, Sequence

from trimtab import (
    ApiError,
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
from trimtab.controllers.ray.cluster import cleanup, rbac, surroundings
from trimtab.controllers.ray.cluster.health import is_head, what_matters
from trimtab.controllers.ray.cluster.plan import Plan, decide
from trimtab.controllers.ray.cluster.scaling import Opening
from trimtab.controllers.ray.cluster.status import Trouble, status_of
from trimtab.controllers.ray.cluster.validation import objection_to
from trimtab.controllers.ray.kinds import (
    Ingress,
    PodGroup,
    Role,
    RoleBinding,
    Route,
)
from trimtab.controllers.ray.models.cluster import AlphaRayCluster, RayCluster
from trimtab.controllers.ray.networking import is_head_service
from trimtab.controllers.ray.pods.build import head_pod, recreate_stamp, worker_pod
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.vetting import is_ours
from trimtab.controllers.ray.writes import Writes

_RAY_PODS = f"{keys.CLUSTER},{keys.NODE_TYPE} in ({keys.HEAD},{keys.WORKER})"
_RETRY_CLEANUP_SECONDS = 5


def _permissions(settings: RaySettings) -> Iterator[Permission]:
    yield from rbac.GRANTED
    yield Permission(Pod, "create", "delete")
    yield Permission(Secret, "get", "create")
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


@clusters.index(Service)
def head_services(service: Service) -> Iterable[str]:
    return [service.labels[keys.CLUSTER]] if is_head_service(service) else []


@clusters.reconcile
def reconcile(cluster: RayCluster, ctx: Context) -> Requeue | None:
    if not is_ours(cluster):
        return None
    settings = ctx.settings(RaySettings)
    if objection := objection_to(cluster, settings):
        raise objection
    found = ctx.find(pods_by_cluster, cluster.name)
    if any(is_head(pod) and pod.is_leftover_of(cluster) for pod in found):
        return None  # New workers would join it.
    plan = decide(cluster, _own(found, cluster), settings)

    writes = Writes(cluster, ctx)
    try:
        surroundings.provide(cluster, _head_service(cluster, ctx), writes, ctx)
        _write_pods(cluster, plan, writes, ctx)
    except Conflict:
        raise
    except (ApiError, TerminalError) as error:
        _write_status(cluster, Trouble(writes.failed, str(error)), ctx)
        raise
    _write_status(cluster, None, ctx)
    has_unwatched_children = settings.batch_scheduler or cluster.spec.head.enable_ingress
    return Requeue(after=settings.poll_clusters) if has_unwatched_children else None


def _leaves_state_in_redis(cluster: RayCluster, ctx: Context) -> bool:
    settings = ctx.settings(RaySettings)
    wanted = cluster.fault_tolerant and settings.clean_up_redis and is_ours(cluster)
    return wanted and not objection_to(cluster, settings)


@clusters.finalize(keys.CLEANUP_FINALIZER, when=_leaves_state_in_redis)
def clean_up_redis(cluster: RayCluster, ctx: Context) -> Requeue | None:
    job = next((j for j in ctx.owned(Job) if j.name == cleanup.job_name(cluster)), None)
    has_ended = job and (job.true_condition("Complete") or job.true_condition("Failed"))
    if has_ended or not _leaves_state_in_redis(cluster, ctx):
        return None
    remaining = (cleanup.gives_up_at(cluster) - ctx.now).total_seconds()
    if remaining <= 0:
        note = "The clean-up did not end in time. The cluster's keys may remain in its Redis"
        ctx.event(cluster, "ForceDeletedStuckCluster", note, warning=True)
        return None

    writes, pods = Writes(cluster, ctx), _own(ctx.find(pods_by_cluster, cluster.name), cluster)
    # A head would write its keys again, and a foreground deletion would take the Job too.
    too_soon = any(map(is_head, pods)) or "foregroundDeletion" in cluster.finalizers
    try:
        writes.delete(pods, "Pod")
        if job is None and not too_soon:
            writes.create(
                cleanup.cleanup_job(cluster, ctx.settings(RaySettings)), "RedisCleanupJob"
            )
    except ApiError:
        return Requeue(after=min(remaining, _RETRY_CLEANUP_SECONDS))  # Backoff would overshoot.
    return Requeue(after=remaining)


def _own(pods: Sequence[Pod], cluster: RayCluster) -> list[Pod]:
    return [pod for pod in pods if not pod.is_leftover_of(cluster)]


def _head_service(cluster: RayCluster, ctx: Context) -> Service | None:
    return next(iter(ctx.find(head_services, cluster.name)), None)


def _write_status(cluster: RayCluster, trouble: Trouble | None, ctx: Context) -> None:
    pods = _own(ctx.find(pods_by_cluster, cluster.name), cluster)
    ctx.set_status(cluster, status_of(cluster, pods, _head_service(cluster, ctx), trouble, ctx.now))


def _write_pods(cluster: RayCluster, plan: Plan, writes: Writes, ctx: Context) -> None:
    if plan.rival_heads:
        listed = ", ".join(pod.name for pod in plan.rival_heads)
        raise TerminalError(f"Delete all head pods but one: {listed}", reason="SeveralHeadPods")
    # The head goes last: its stamp is what tells a later pass that the workers are outdated.
    writes.delete([pod for pod in plan.clear if not is_head(pod)], "Pod")
    writes.delete([pod for pod in plan.clear if is_head(pod)], "Pod")
    for head in plan.restamp:
        ctx.patch(head, {"metadata": {"annotations": recreate_stamp(cluster)}})
    writes.delete(plan.delete_heads, "HeadPod")
    writes.delete(plan.delete_workers, "WorkerPod")

    creates_pods = plan.create_head or plan.create_workers
    if auth.needs_our_secret(cluster) and (creates_pods or not cluster.status.conditions):
        writes.ensure(auth.new_secret(cluster))
    if creates_pods:
        ctx.confirm_wanted()
    if plan.create_head:
        _create_head(cluster, writes, ctx)
    _create_workers(cluster, plan.create_workers, writes, ctx)


def _create_head(cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    head = head_pod(cluster, ctx.settings(RaySettings))
    created: list[str] = []
    with writes.reported("Create", "HeadPod", created):
        created.append((ctx.create(head) if head.name else ctx.fill_slot(keys.HEAD, head)).name)


def _create_workers(
    cluster: RayCluster, openings: Sequence[Opening], writes: Writes, ctx: Context
) -> None:
    def create(opening: Opening) -> str:
        pod = worker_pod(cluster, opening.group, opening.labels, ctx.settings(RaySettings))
        listed = opening.group.scale_strategy.workers_to_delete
        return ctx.fill_slot(opening.slot, pod, avoid=listed).name

    created: list[str] = []
    with writes.reported("Create", "WorkerPod", created):
        # In batches that double, so that a quota refuses a few pods and not hundreds.
        while batch := openings[len(created) : 2 * len(created) + 1]:
            created += ctx.parallel(create, batch)
