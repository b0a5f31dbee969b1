"""Writes all that a cluster has beside its pods."""

from contextlib import suppress

from trimtab import AlreadyExists, Context, NotFound, ServiceAccount, Unapproved
from trimtab.controllers.ray import networking
from trimtab.controllers.ray.cluster.rbac import for_autoscaler
from trimtab.controllers.ray.kinds import Route, is_served
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.scheduling import Gang, pod_groups
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.writes import Writes
from trimtab.kinds import Role, RoleBinding


def provide(cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    """If the name of something that its pods rely on is taken, the cluster waits."""
    settings = ctx.settings(RaySettings)
    if cluster.spec.autoscaled:
        _authorize_autoscaler(cluster, writes, ctx)
    writes.ensure(networking.head_service(cluster, settings))
    if any(group.hosts > 1 for group in cluster.spec.worker_group_specs):
        writes.ensure(networking.workers_service(cluster))
    if cluster.spec.head.enable_ingress:
        with suppress(AlreadyExists):
            _open_dashboard(cluster, writes, ctx)
    if cluster.wants_serve_service:
        with suppress(AlreadyExists):
            writes.ensure(networking.serve_service(cluster, cluster, None))
    if not cluster.spec.suspend:
        pod_groups.reserve(Gang(cluster, cluster.spec), writes, ctx)


def _authorize_autoscaler(cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    account = cluster.spec.head.template.spec.service_account_name
    if account and ctx.get(ServiceAccount, account) is None:
        note = f"The head's ServiceAccount {account} does not exist, and the autoscaler needs it"
        ctx.event(cluster, "AutoscalerServiceAccountNotFound", note, warning=True)
        raise NotFound(note, 404)
    for child in for_autoscaler(cluster):
        try:
            writes.ensure(child, privileged=True)
        except AlreadyExists:
            if isinstance(child, Role):  # A binding of ours would grant whatever that Role does.
                writes.delete(ctx.owned(RoleBinding), "RoleBinding")
            raise


def _open_dashboard(cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    if not ctx.settings(RaySettings).ingress_on_openshift and is_served(Route, ctx):
        writes.ensure(networking.route(cluster), privileged=True)
        return
    wanted = networking.ingress(cluster)
    live = writes.own(wanted)
    if live is None:
        ctx.author(cluster)
        ctx.confirm_wanted()
        with writes.reported("Create", "Ingress", [wanted.name]):
            ctx.apply(wanted)
        return
    try:
        ctx.author(cluster)
    except Unapproved as refusal:  # It stays as it is, and the cluster goes on.
        writes.warn_throttled(refusal.reason, str(refusal))
        return
    updated: list[str] = []
    with writes.reported("Update", "Ingress", updated):
        if ctx.apply(wanted).resource_version != live.resource_version:
            updated.append(live.name)
