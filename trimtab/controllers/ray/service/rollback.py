"""Whether an incremental upgrade goes on, or turns back. All pure.

Its pending cluster may have traffic, so an edit cannot simply replace it, as under `NewCluster`.
"""

from collections.abc import Mapping
from dataclasses import replace

from trimtab.controllers.ray import keys
from trimtab.controllers.ray.hashes import spec_hash
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.models.service import ServedStatus
from trimtab.controllers.ray.service import upgrade
from trimtab.controllers.ray.service.status import ROLLING_BACK
from trimtab.controllers.ray.service.upgrade import Plan
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.status import changed


def decide(service: RayService, clusters: Mapping[str, RayCluster], settings: RaySettings) -> Plan:
    plan = upgrade.decide(service, clusters, None, settings)
    recorded = service.status.pending_service_status
    active, pending = plan.active, clusters.get(recorded.ray_cluster_name or "")
    if not (active and recorded.ray_cluster_name):
        return plan
    if pending and not pending.terminating:
        return _between(service, active, pending, plan)
    alone = changed(service, status=changed(service.status, pending_service_status=ServedStatus()))
    afresh = upgrade.decide(alone, clusters, None, settings)
    # A route may still send traffic to the name of a cluster that is gone, so that is not reused.
    is_unborn = plan.create and recorded.traffic_routed_percent is None
    return plan if is_unborn and afresh.pending_name else afresh


def _between(service: RayService, active: RayCluster, pending: RayCluster, usual: Plan) -> Plan:
    wanted = spec_hash(service.spec.ray_cluster_config)
    was_rolling_back = service.status.holds(ROLLING_BACK)
    # After a takeover, the status tells whether KubeRay took the pending cluster for current.
    of_active = upgrade.hash_of(active) or spec_hash(active.spec)
    of_pending = upgrade.hash_of(pending) or (
        spec_hash(pending.spec) if was_rolling_back else wanted
    )
    is_reverted = of_active == wanted
    if usual.appends and not is_reverted:
        return usual
    rolling_back = of_pending != wanted or (was_rolling_back and is_reverted)
    plan = Plan(active, pending, pending.name, rolling_back=rolling_back, is_reverted=is_reverted)
    marks = {
        cluster.name: _marks(cluster, made_from, is_current=cluster is plan.current)
        for cluster, made_from in ((active, of_active), (pending, of_pending))
    }
    return replace(plan, marks=marks)


def _marks(cluster: RayCluster, made_from: str, *, is_current: bool) -> dict[str, str | None]:
    """KubeRay cannot read our hash. It takes a cluster with no count of groups for the current one.

    So if it is handed the service, it goes on in the same direction.
    """
    if cluster.annotations.get(keys.STAMPED_BY) != keys.VERSION:
        return {keys.ADOPTED_HASH: made_from}
    count = cluster.annotations.get(keys.GROUP_COUNT, str(len(cluster.spec.worker_group_specs)))
    return {keys.GROUP_COUNT: None if is_current else count}
