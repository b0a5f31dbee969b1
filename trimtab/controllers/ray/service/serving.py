"""Keeps Ray Serve on one cluster configured, and its head in or out of the Service."""

from trimtab import JSON, Conflict, Context, Invalid
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster.health import is_ready
from trimtab.controllers.ray.cluster.status import HEAD_READY
from trimtab.controllers.ray.dashboard import Dashboard, Unanswered, explained, head_of
from trimtab.controllers.ray.go_yaml import parse_mapping
from trimtab.controllers.ray.hashes import digest
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.service.status import Applications
from trimtab.controllers.ray.service.traffic import ALL
from trimtab.controllers.ray.settings import Gate, RaySettings
from trimtab.controllers.ray.writes import Writes

_TRIES = 5


class Serve:
    """What Serve on one cluster says in this pass, and the one config that it may be sent."""

    def __init__(
        self, service: RayService, cluster: RayCluster, writes: Writes, ctx: Context
    ) -> None:
        self._service, self._cluster, self._writes, self._ctx = service, cluster, writes, ctx
        self._is_outdated = False
        self.applications: Applications | None = None
        """`None` if it did not tell."""
        self.capacity: int | None = None
        self.failed = False
        if not has_ready_head(cluster, ctx):
            return
        try:
            report = Dashboard(cluster, ctx).serve()
        except Unanswered as error:
            self._fail("DashboardUnavailable", error)
            return
        self.applications = report.applications
        if report.applications:
            self.capacity = ALL if report.target_capacity is None else int(report.target_capacity)

    @property
    def is_ready(self) -> bool:
        states = {each.status for each in (self.applications or {}).values()}
        return states == {"RUNNING"} and not self._is_outdated

    @property
    def can_scale(self) -> bool:
        return bool(self._deployed()) and not self._is_outdated

    @property
    def is_absent(self) -> bool:
        """It has no head, or none of a config's applications."""
        return not (self._deployed() or self.failed or self._is_outdated)

    def configure(self, capacity: int | None = None) -> None:
        """Send the spec's config, unless it has that. `capacity` overrides the config's own."""
        has_it = self._has_config(capacity) and capacity in (None, self.capacity)
        if self.applications is None or (self.applications and has_it):
            return
        if self._send("ServeApplications", capacity, of_spec=True):
            note = f"Sent Serve's config to {self._cluster.name}"
            self._ctx.event(self._service, "UpdatedServeApplications", note)

    def scale(self, capacity: int) -> None:
        """Ray takes a capacity only with a whole config, and the spec's may be another by now."""
        if self._send("TargetCapacity", capacity, of_spec=self._has_config(self.capacity)):
            note = f"Set the capacity of {self._cluster.name} to {capacity}%"
            self._ctx.event(self._service, "UpdatedServeTargetCapacity", note)

    def _deployed(self) -> list[JSON]:
        configs = (each.deployed_app_config for each in (self.applications or {}).values())
        return [each for each in configs if each]

    def _digest(self, capacity: int | None) -> str:
        """A cluster that is scaled down must not pass for configured under another strategy."""
        config = self._service.spec.serve_config_v2
        return digest(config if capacity in (None, ALL) else [config, capacity])

    def _has_config(self, capacity: int | None) -> bool:
        return self._cluster.annotations.get(keys.SERVE_DIGEST) == self._digest(capacity)

    def _send(self, what: str, capacity: int | None, *, of_spec: bool) -> bool:
        self._is_outdated = True
        sent, text = self._digest(capacity) if of_spec else None, self._service.spec.serve_config_v2
        try:
            config = (
                parse_mapping(text, "spec.serveConfigV2")
                if of_spec
                else {"applications": self._deployed()}
            )
            # While the outcome is unknown, the cluster must not claim to have the former config.
            if self._cluster.annotations.get(keys.SERVE_DIGEST) != sent:
                self._cluster = _note_config(self._cluster, None, self._ctx)
            scaled = config if capacity is None else config | {"target_capacity": capacity}
            Dashboard(self._cluster, self._ctx).deploy(scaled)
        except (Invalid, Unanswered) as error:
            self._fail(f"FailedToUpdate{what}", error)
            return False
        self._cluster = _note_config(self._cluster, sent, self._ctx)
        self.capacity = capacity
        return True

    def _fail(self, reason: str, error: Exception) -> None:
        self.failed = True
        self._writes.warn_throttled(reason, explained(error))


def has_ready_head(cluster: RayCluster, ctx: Context) -> bool:
    if ctx.settings(RaySettings).has(Gate.STATUS_CONDITIONS):
        return cluster.status.holds(HEAD_READY)
    return (head := head_of(cluster, ctx)) is not None and is_ready(head)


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
