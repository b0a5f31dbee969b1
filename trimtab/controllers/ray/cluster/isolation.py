"""Writes a cluster's NetworkPolicies. If one cannot be as the spec says, no pod is created."""

from collections.abc import Sequence

from trimtab import AlreadyExists, Conflict, Context, Pod
from trimtab.controllers.ray.cluster import network_policies
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.ownership import taken
from trimtab.controllers.ray.settings import Gate, RaySettings
from trimtab.controllers.ray.writes import Writes
from trimtab.kinds import NetworkPolicy


def provide(cluster: RayCluster, pods: Sequence[Pod], writes: Writes, ctx: Context) -> None:
    settings = ctx.settings(RaySettings)
    if not settings.has(Gate.NETWORK_POLICY):
        return
    # No selector can name the API server, through which the calls would otherwise come.
    callers = None if settings.use_kubernetes_proxy else ctx.workers()
    wanted = network_policies.wanted(cluster, pods, callers)
    for policy in wanted:
        _write(policy, cluster, writes, ctx)
    names = {policy.name for policy in wanted}
    surplus = [each for each in ctx.owned(NetworkPolicy) if each.name not in names]
    writes.delete(surplus, "NetworkPolicy")


def _write(policy: NetworkPolicy, cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    live = ctx.get(NetworkPolicy, policy.name)
    if live is None:
        ctx.author(cluster)
        writes.create(policy)
    elif live.is_leftover_of(cluster):
        raise Conflict(f"the former NetworkPolicy {live.name} has yet to be collected")
    elif live.owner_uid != cluster.uid:
        writes.warn_throttled("NetworkPolicyNameCollision", taken(live, cluster))
        raise AlreadyExists(taken(live, cluster), 409)
    elif not network_policies.fits(live, policy):
        ctx.author(cluster)
        # A merge would keep what someone has added to the selector, which then selects nothing.
        whole = {"/spec": policy.spec, "/metadata/labels": {**live.labels, **policy.labels}}
        with writes.reported("Update", "NetworkPolicy", [live.name]):
            ctx.patch(live, [{"op": "add", "path": at, "value": v} for at, v in whole.items()])
