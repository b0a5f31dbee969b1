"""Reads and writes a service's Gateway and HTTPRoute, and the Services that they lead to."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from trimtab import AlreadyExists, ApiError, Conflict, Context, Service, Unapproved, View
from trimtab.controllers.ray.authorization import is_exposed
from trimtab.controllers.ray.kinds import is_served
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.ownership import taken
from trimtab.controllers.ray.service import gateway
from trimtab.controllers.ray.service.kinds import Gateway, HTTPRoute
from trimtab.controllers.ray.service.traffic import ALL
from trimtab.controllers.ray.settings import Gate, RaySettings
from trimtab.controllers.ray.writes import Writes

ViewT = TypeVar("ViewT", bound=View)


class Routing:
    """For one pass. What it cannot write becomes its `obstacle`, and the pass goes on."""

    def __init__(self, service: RayService, writes: Writes, ctx: Context) -> None:
        self._service, self._writes, self._ctx = service, writes, ctx
        self._targets: dict[str, Service] = {}
        self._gateway: Gateway | None = None
        self.route: HTTPRoute | None = None
        self.obstacle = ""

    def open(self) -> None:
        wanted = gateway.gateway(self._service)
        try:
            self.route = self._writes.own(gateway.route(self._service, []))
            live = self._writes.own(wanted)
        except AlreadyExists as error:
            self.obstacle = str(error)
            return
        for kind, found in ((Gateway, live), (HTTPRoute, self.route)):
            if found is None and not is_served(kind, self._ctx):
                missing = f"{kind.kind.name} in {kind.kind.api_version}"
                self.obstacle = f"Waiting for the Gateway API: the cluster serves no {missing}"
                self._writes.warn_throttled("FailedToCreateGateway", self.obstacle)
                return
        with self._surviving():
            if live is None or gateway.repair(live, wanted):
                self._ctx.author(self._service)
            self._gateway = self._write(live, wanted)

    def expose(self, cluster: RayCluster) -> None:
        wanted = gateway.cluster_service(cluster)
        live = self._ctx.get(Service, wanted.name)
        if live and live.owner_uid != cluster.uid:
            self.obstacle = taken(live, cluster)
            self._writes.warn_throttled("FailedToCreateService", self.obstacle)
            return
        with self._surviving(), self._writes.reported("Create", "Service", []):
            if live is None:
                for asking in (self._service, cluster) if is_exposed(wanted.spec) else ():
                    self._ctx.author(asking)
                self._ctx.confirm_wanted()
                live = self._ctx.create(wanted, owned=False)
            # The cluster makes one of this name too, if an annotation asks for it.
            ours = {
                "metadata": {"labels": wanted.labels},
                "spec": {"selector": wanted.spec["selector"]},
            }
            self._targets[cluster.name] = self._ctx.patch(live, ours)

    def send(self, weights: Mapping[str, int]) -> None:
        """Split the traffic among exposed clusters, by name."""
        if self.obstacle:
            return
        backends = [gateway.backend(self._targets[name], each) for name, each in weights.items()]
        with self._surviving():
            self.route = self._write(self.route, gateway.route(self._service, backends))

    @property
    def hold(self) -> str:
        """Why nothing may move now, if anything."""
        if self.obstacle or self._gateway is None:
            return self.obstacle
        return gateway.unreadiness(self._gateway, self.route)

    def _write(self, live: ViewT | None, wanted: ViewT) -> ViewT | None:
        if live is None:
            self._ctx.author(self._service)
            self._ctx.confirm_current(self._service)
            with self._writes.reported("Create", wanted.kind.name, [wanted.name]):
                return self._ctx.create(wanted)
        if patch := gateway.repair(live, wanted):
            self._ctx.confirm_current(self._service)
            with self._writes.reported("Update", live.kind.name, [live.name]):
                return self._ctx.patch(live, patch)
        return live

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Unapproved as refusal:
            self.obstacle = str(refusal)
            self._writes.warn_throttled(refusal.reason, self.obstacle)
        except ApiError as error:
            if isinstance(error, Conflict | AlreadyExists) or error.outcome_unknown:
                raise
            self.obstacle = str(error)


def owned_by(service: RayService, ctx: Context) -> list[View]:
    """Whatever its strategy is now. Without the gate, Trimtab has no right to look."""
    if not ctx.settings(RaySettings).has(Gate.INCREMENTAL_UPGRADE):
        return []
    named = gateway.gateway(service), gateway.route(service, [])
    found = (ctx.get(type(each), each.name) for each in named)
    return [each for each in found if each and each.owner_uid == service.uid]


def lead_to(target: Service, service: RayService, writes: Writes, ctx: Context) -> None:
    """Under another strategy, a route that is left follows the Service that outlasts upgrades."""
    wanted = gateway.route(service, [gateway.backend(target, ALL)])
    for live in owned_by(service, ctx):
        if isinstance(live, HTTPRoute) and (patch := gateway.repair(live, wanted)):
            with writes.reported("Update", live.kind.name, [live.name]):
                ctx.patch(live, patch)
