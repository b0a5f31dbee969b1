"""Which of a service's clusters is active, which is pending, and which must go. All pure."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from trimtab import JSON, merged, relayed
from trimtab.controllers.ray import keys, names
from trimtab.controllers.ray.hashes import spec_hash
from trimtab.controllers.ray.migration import migrated_marks
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.models.service import INCREMENTAL
from trimtab.controllers.ray.service import sizes
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.status import changed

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
    marks: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    """Annotations for either cluster, by its name."""
    rolling_back: bool = False
    is_reverted: bool = False
    """The spec is that of the active cluster again."""

    @property
    def active_name(self) -> str | None:
        return self.active.name if self.active else None

    @property
    def newest(self) -> RayCluster | None:
        return self.pending if self.pending_name else self.active

    @property
    def current(self) -> RayCluster | None:
        """The only one that gets the spec's sizes and Serve config. Another keeps what it has."""
        if self.rolling_back:
            return self.active if self.is_reverted else None
        return self.newest

    @property
    def appends(self) -> bool:
        """Whether the edit adds worker groups."""
        return "spec" in (self.edit or {})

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
    if hash_of(newest) is None and newest.annotations.get(keys.STAMPED_BY) != keys.VERSION:
        # KubeRay's own marks stay, so that after a rollback it finds nothing changed.
        note = {keys.ADOPTED_HASH: stamp[keys.SERVICE_HASH]}
        return replace(plan, edit={"metadata": {"annotations": note}})
    if hash_of(newest) == stamp[keys.SERVICE_HASH]:
        if newest is active and keys.GROUP_COUNT not in newest.annotations:
            return replace(plan, edit={"metadata": {"annotations": stamp}})
        return plan
    if groups := _with_appended_groups(service, newest):
        edit = {"metadata": {"annotations": stamp}, "spec": {"workerGroupSpecs": groups}}
        return replace(plan, edit=edit)
    strategy = service.spec.upgrade_strategy.type
    upgrades = strategy in ("NewCluster", INCREMENTAL) if strategy else settings.zero_downtime
    return anew if upgrades else plan


def new_cluster(service: RayService, name: str) -> RayCluster:
    stamp = {"annotations": _stamp(service, pending=True) | sizes.record(service)}
    metadata = {
        "name": name,
        "labels": {**service.labels, **names.origin(service)},
        "annotations": names.inherited(service.annotations),
    }
    marked = relayed({"metadata": merged(metadata, stamp)})
    spec = service.spec.ray_cluster_config
    if service.spec.is_incremental and service.status.active_service_status.ray_cluster_name:
        # It starts at its least size, and the autoscaler follows the capacity that it is given.
        groups = [changed(each, replicas=None) for each in spec.worker_group_specs]
        spec = changed(spec, worker_group_specs=groups) if groups else spec
    return RayCluster(**marked, spec=spec)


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


def hash_of(cluster: RayCluster) -> str | None:
    """Our hash of the spec that it was made from. `None` until we have met it."""
    is_ours = cluster.annotations.get(keys.STAMPED_BY) == keys.VERSION
    return cluster.annotations.get(keys.SERVICE_HASH if is_ours else keys.ADOPTED_HASH)


def _with_appended_groups(service: RayService, cluster: RayCluster) -> list[JSON]:
    """The cluster's own groups stay as they are, with the replicas that its autoscaler chose."""
    spec = service.spec.ray_cluster_config
    text = cluster.annotations.get(keys.GROUP_COUNT, str(len(cluster.spec.worker_group_specs)))
    if not (text.isdecimal() and len(text) < 10):
        return []
    if spec_hash(spec, int(text)) != hash_of(cluster):
        return []
    present = {group.group_name for group in cluster.spec.worker_group_specs}
    added = [g for g in spec.worker_group_specs[int(text) :] if g.group_name not in present]
    return [group.to_json() for group in (*cluster.spec.worker_group_specs, *added)]
