"""Keeps Ray Serve on one cluster configured, and its head in or out of the Service."""

from typing import NamedTuple

from trimtab import Conflict, Context, Invalid
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster.status import HEAD_READY
from trimtab.controllers.ray.dashboard import Dashboard, Unanswered, explained, head_of
from trimtab.controllers.ray.go_yaml import parse_mapping
from trimtab.controllers.ray.hashes import digest
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.service.status import Applications
from trimtab.controllers.ray.writes import Writes

_TRIES = 5


class Serving(NamedTuple):
    applications: Applications | None = None
    is_ready: bool = False
    failed: bool = False


def serve(service: RayService, cluster: RayCluster, writes: Writes, ctx: Context) -> Serving:
    if not cluster.status.holds(HEAD_READY):
        return Serving()
    dashboard, wanted = Dashboard(cluster, ctx), digest(service.spec.serve_config_v2)
    try:
        applications = dashboard.applications()
    except Unanswered as error:
        writes.warn_throttled("DashboardUnavailable", explained(error))
        return Serving(failed=True)
    if applications and cluster.annotations.get(keys.SERVE_DIGEST) == wanted:
        return Serving(
            applications, all(each.status == "RUNNING" for each in applications.values())
        )

    try:
        config = parse_mapping(service.spec.serve_config_v2, "spec.serveConfigV2")
        # While the outcome is unknown, the cluster must not claim to have the former config.
        if cluster.annotations.get(keys.SERVE_DIGEST) != wanted:
            cluster = _note_config(cluster, None, ctx)
        dashboard.deploy(config)
    except (Invalid, Unanswered) as error:
        writes.warn_throttled("FailedToUpdateServeApplications", explained(error))
        return Serving(applications, failed=True)
    _note_config(cluster, wanted, ctx)
    ctx.event(service, "UpdatedServeApplications", f"Sent Serve's config to {cluster.name}")
    return Serving(applications)


def label_head(service: RayService, cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    """Workers have a readiness probe for this. A head's must pass before Serve is there at all."""
    head = head_of(cluster, ctx)
    if head is None or head.terminating:
        return
    wanted = not service.spec.exclude_head_pod_from_serve_svc and head.phase == "Running"
    value = str(wanted and Dashboard(cluster, ctx).is_serving(head)).lower()
    if head.labels.get(keys.SERVE) != value:
        with writes.reported("Update", "HeadPodServeLabel", [head.name]):
            ctx.patch(head, {"metadata": {"labels": {keys.SERVE: value}}})


def _note_config(cluster: RayCluster, sent: str | None, ctx: Context) -> RayCluster:
    """Its status is written all the while, and giving up would mean sending the config again."""
    note = {"metadata": {"annotations": {keys.SERVE_DIGEST: sent}}}
    for _ in range(_TRIES):
        if cluster.annotations.get(keys.SERVE_DIGEST) == sent:
            return cluster
        try:
            return ctx.patch(cluster, note)
        except Conflict:
            cluster = ctx.get(RayCluster, cluster.name, live=True) or cluster
    raise Conflict(f"RayCluster {cluster.key} keeps changing")
