"""One pass of a service whose traffic comes through a Gateway.

Ray is the record of each cluster's capacity, and the HTTPRoute of its traffic. The status only
mirrors them, so a pass that dies between two writes misleads no other. KubeRay goes by the status
alone, so no step is taken until that shows the step before.
"""

from collections.abc import Mapping

from trimtab import Context
from trimtab.controllers.ray import networking
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.service import gateway, traffic
from trimtab.controllers.ray.service.endpoints import has_serving_pod, stable_service
from trimtab.controllers.ray.service.routing import Routing
from trimtab.controllers.ray.service.serving import Serve, has_ready_head, label_head
from trimtab.controllers.ray.service.status import UPGRADING, Observed, Share
from trimtab.controllers.ray.service.traffic import ALL, Done, Scale, Shift, Side, Wait
from trimtab.controllers.ray.service.upgrade import Plan
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.writes import Writes

_HOUR = 3600


class Incremental:
    def __init__(
        self, service: RayService, plan: Plan, routing: Routing, writes: Writes, ctx: Context
    ) -> None:
        self._service, self._plan, self._routing = service, plan, routing
        self._writes, self._ctx = writes, ctx
        self._clusters = {each.name: each for each in (plan.active, plan.pending) if each}
        self._serves = {n: Serve(service, c, writes, ctx) for n, c in self._clusters.items()}
        recorded = service.status.pending_service_status
        self._weights = traffic.split(
            plan.active_name,
            plan.pending.name if plan.pending else None,
            gateway.weights(routing.route, self._clusters),
            recorded.traffic_routed_percent
            if recorded.ray_cluster_name == plan.pending_name
            else 0,
        )

    def advance(self, own: Mapping[str, RayCluster]) -> Observed:
        plan, waiting = self._plan, ""
        self._warn()
        for cluster in self._clusters.values():
            self._provide(cluster)
        if plan.active and self._can_carry_their_weights():
            self._routing.send(self._weights)
        if plan.active and plan.pending:
            plan, waiting = self._step(plan.active, plan.pending)
        elif plan.pending and self._serves[plan.pending.name].is_ready:
            plan = plan.promoted()
        self._point_stable_services(plan)

        routed = gateway.weights(self._routing.route, own)
        named = filter(None, (plan.active_name, plan.pending_name))
        return Observed(
            plan,
            applications={name: each.applications for name, each in self._serves.items()},
            shares={name: Share(self._capacity(name), routed.get(name)) for name in named},
            in_use=[name for name, weight in routed.items() if weight],
            waiting=self._routing.obstacle or waiting,
            failed=bool(self._routing.obstacle) or any(s.failed for s in self._serves.values()),
        )

    def _warn(self) -> None:
        service = self._service
        if service.status.holds(UPGRADING) and not self._plan.active:
            note = "The active cluster is gone, so the upgrade cannot be rolled back"
            self._writes.warn_throttled("RollbackImpossible", note)
        if service.spec.serve_service and not stable_service(service, self._ctx):
            note = "spec.serveService is not created, because requests come through the Gateway"
            self._ctx.event(service, "ServeServiceNotUsed", note, warning=True, once_per=_HOUR)

    def _capacity(self, name: str) -> int:
        """As Ray says, or else as it last said."""
        if name in self._serves and (reported := self._serves[name].capacity) is not None:
            return reported
        recorded = self._service.status.of(name).target_capacity
        if recorded is not None:
            return recorded
        return 0 if self._plan.active and name == self._plan.pending_name else ALL

    def _provide(self, cluster: RayCluster) -> None:
        """Its config, its Service, and at least the capacity for its traffic."""
        serve, weight = self._serves[cluster.name], self._weights[cluster.name]
        has_lost_applications = serve.applications == {} and weight > 0
        if cluster is self._plan.current or has_lost_applications:
            serve.configure(max(self._capacity(cluster.name), weight))
        if serve.can_scale and self._capacity(cluster.name) < weight:
            serve.scale(weight)
        if cluster is self._plan.active or serve.applications:
            label_head(self._service, cluster, self._writes, self._ctx)
        self._routing.expose(cluster)

    def _can_carry_their_weights(self) -> bool:
        """If a cluster has no head, its traffic is lost wherever the route leads."""
        routed = gateway.weights(self._routing.route, self._clusters)
        return all(
            weight <= max(self._capacity(name), routed.get(name, 0))
            or not has_ready_head(self._clusters[name], self._ctx)
            for name, weight in self._weights.items()
        )

    def _step(self, active: RayCluster, pending: RayCluster) -> tuple[Plan, str]:
        plan = self._plan
        gaining, losing = self._side(active), self._side(pending)
        if plan.rolling_back:
            # The way back must not depend on the new cluster, which may be why it is taken.
            losing = losing._replace(shrinks=losing.shrinks and losing.can_scale)
            gaining = gaining._replace(is_ready=gaining.is_ready or gaining.weight == ALL)
        else:
            gaining, losing = losing, gaining
        options, hold = self._service.spec.upgrade_options, self._routing.hold
        match traffic.next_step(gaining, losing, options, self._ctx.now, hold):
            case Done():
                return Plan(active) if plan.rolling_back else plan.promoted(), ""
            case Wait(why):
                return plan, why
            case _ if not (self._is_recorded(gaining) and self._is_recorded(losing)):
                pass
            case Scale(name, capacity):
                self._ctx.confirm_current(self._service)
                self._serves[name].scale(capacity)
            case Shift(weight):
                self._weights |= {gaining.name: weight, losing.name: ALL - weight}
                self._routing.send(self._weights)
        return plan, ""

    def _side(self, cluster: RayCluster) -> Side:
        serve = self._serves[cluster.name]
        # A Service from an earlier strategy cannot split its requests, so all of them come here.
        takes_all = cluster is self._plan.active and stable_service(self._service, self._ctx)
        return Side(
            cluster.name,
            self._capacity(cluster.name),
            self._weights[cluster.name],
            self._service.status.of(cluster.name).last_traffic_migrated_time,
            is_ready=serve.is_ready and has_serving_pod(cluster, self._ctx),
            can_scale=serve.can_scale,
            shrinks=not (serve.is_absent or takes_all),
        )

    def _is_recorded(self, side: Side) -> bool:
        said = self._service.status.of(side.name)
        return (said.target_capacity, said.traffic_routed_percent) == (side.capacity, side.weight)

    def _point_stable_services(self, plan: Plan) -> None:
        service, settings = self._service, self._ctx.settings(RaySettings)
        if not (active := plan.active):
            return
        if active is not self._plan.active or self._serves[active.name].is_ready:
            self._writes.point(networking.stable_head_service(service, active, settings), active)
        if stable_service(service, self._ctx) and self._capacity(active.name) == ALL:
            wanted = networking.serve_service(service, active, service.spec.serve_service)
            self._writes.point(wanted, active)
