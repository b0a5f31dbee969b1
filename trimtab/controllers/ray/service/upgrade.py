"""Which of a service's clusters is active, which is pending, and which must go. All pure."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from trimtab import JSON, merged, relayed
from trimtab.controllers.ray import keys, names
from trimtab.controllers.ray.hashes import spec_hash
from trimtab.controllers.ray.migration import migrated_marks
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.settings import RaySettings

DELETION_DELAY_SECONDS = 60


@dataclass(frozen=True)
class Plan:
    active: RayCluster | None = None
    pending: RayCluster | None = None
    pending_name: str | None = None
    """Saved in the status a pass before its cluster is created."""
    create: bool = False
    edit: JSON | None = None
    """A patch for the newest cluster."""

    @property
    def newest(self) -> RayCluster | None:
        """The only one that is sent Serve's config. An outgoing cluster keeps what it has."""
        return self.pending if self.pending_name else self.active

    def promoted(self) -> "Plan":
        return Plan(active=self.newest)


def decide(
    service: RayService,
    clusters: Mapping[str, RayCluster],
    selected: str | None,
    settings: RaySettings,
) -> Plan:
    """`selected` is the cluster that gets the requests."""
    living = {name: each for name, each in clusters.items() if not each.terminating}
    name = service.status.pending_service_status.ray_cluster_name
    active = living.get(service.status.active_service_status.ray_cluster_name or "")
    plan = Plan(active, living.get(name or ""), name)
    if plan.pending and selected == name:
        return plan.promoted()  # A pass moved the traffic, and did not live to say so.
    if name and name not in clusters:
        return replace(plan, create=True)

    anew = Plan(active, None, names.fresh(service, "cluster"))
    if (newest := plan.newest) is None:
        return anew
    if marks := migrated_marks(service, newest):
        return replace(plan, edit={"metadata": {"annotations": marks}})
    stamp = _stamp(service, pending=newest is not active)
    if _hash_of(newest) is None and newest.annotations.get(keys.STAMPED_BY) != keys.VERSION:
        # KubeRay's own marks stay, so that after a rollback it finds nothing changed.
        note = {keys.ADOPTED_HASH: stamp[keys.SERVICE_HASH]}
        return replace(plan, edit={"metadata": {"annotations": note}})
    if _hash_of(newest) == stamp[keys.SERVICE_HASH]:
        if newest is active and keys.GROUP_COUNT not in newest.annotations:
            return replace(plan, edit={"metadata": {"annotations": stamp}})
        return plan
    if groups := _with_appended_groups(service, newest):
        edit = {"metadata": {"annotations": stamp}, "spec": {"workerGroupSpecs": groups}}
        return replace(plan, edit=edit)
    strategy = service.spec.upgrade_strategy.type
    return anew if strategy == "NewCluster" or (not strategy and settings.zero_downtime) else plan


def new_cluster(service: RayService, name: str) -> RayCluster:
    stamp = {"annotations": _stamp(service, pending=True)}
    metadata = {
        "name": name,
        "labels": {**service.labels, **names.origin(service)},
        "annotations": names.inherited(service.annotations),
    }
    marked = relayed({"metadata": merged(metadata, stamp)})
    return RayCluster(**marked, spec=service.spec.ray_cluster_config)


def deletion_time(service: RayService, cluster: RayCluster) -> datetime | None:
    """`None` until the cluster has been marked as retired."""
    delay = service.spec.ray_cluster_deletion_delay_seconds
    try:
        retired = datetime.fromisoformat(cluster.annotations.get(keys.RETIRED_AT, ""))
        due = retired + timedelta(seconds=DELETION_DELAY_SECONDS if delay is None else delay)
    except (ValueError, OverflowError):
        return None
    return due if due.tzinfo else None


def _stamp(service: RayService, *, pending: bool) -> dict[str, str | None]:
    """After a rollback KubeRay replaces a pending cluster with our hash, unless it has no count."""
    spec = service.spec.ray_cluster_config
    return {
        keys.SERVICE_HASH: spec_hash(spec),
        keys.GROUP_COUNT: None if pending else str(len(spec.worker_group_specs)),
        keys.STAMPED_BY: keys.VERSION,
    }


def _hash_of(cluster: RayCluster) -> str | None:
    """Our hash of the spec that it was made from. `None` until we have met it."""
    is_ours = cluster.annotations.get(keys.STAMPED_BY) == keys.VERSION
    return cluster.annotations.get(keys.SERVICE_HASH if is_ours else keys.ADOPTED_HASH)


def _with_appended_groups(service: RayService, cluster: RayCluster) -> list[JSON]:
    """The cluster's own groups stay as they are, with the replicas that its autoscaler chose."""
    spec = service.spec.ray_cluster_config
    text = cluster.annotations.get(keys.GROUP_COUNT, str(len(cluster.spec.worker_group_specs)))
    if not (text.isdecimal() and len(text) < 10):
        return []
    if spec_hash(spec, int(text)) != _hash_of(cluster):
        return []
    present = {group.group_name for group in cluster.spec.worker_group_specs}
    added = [g for g in spec.worker_group_specs[int(text) :] if g.group_name not in present]
    return [group.to_json() for group in (*cluster.spec.worker_group_specs, *added)]
