"""A service that upgrades through a Gateway. No gateway runs: the test reports in its place."""

from contextlib import suppress

from tests.ray.driver import ServiceDriver, name_of
from tests.ray.fleets import foreign_crd
from tests.ray.manifests import IMAGE, head_of, ray_service
from trimtab import NotFound, merged
from trimtab.controllers.ray import RayCluster
from trimtab.controllers.ray.service.kinds import Gateway, HTTPRoute
from trimtab.testing import eventually

LONG_AGO = "2020-01-01T00:00:00Z"
OPTIONS = {
    "gatewayClassName": "any",
    "maxSurgePercent": 50,
    "stepSizePercent": 25,
    "intervalSeconds": 3600,
}


def gateway_crds():
    return [foreign_crd(each.kind) for each in (Gateway, HTTPRoute)]


def strategy(**options):
    given = merged(OPTIONS, options)
    return {"type": "NewClusterWithIncrementalUpgrade", "clusterUpgradeOptions": given}


def incremental_service(name="shop", options=None, **spec):
    usual = {
        "upgradeStrategy": strategy(**options or {}),
        "rayClusterConfig": {"enableInTreeAutoscaling": True},
        "rayClusterDeletionDelaySeconds": 0,
    }
    return ray_service(name, **merged(usual, spec))


def weights_in(route):
    """By the name of the cluster."""
    backends = route["spec"]["rules"][0]["backendRefs"]
    return {each["name"].removesuffix("-serve-svc"): each["weight"] for each in backends}


def _true(*types):
    rest = {"status": "True", "message": "", "lastTransitionTime": LONG_AGO}
    return [{"type": each, "reason": each, **rest} for each in types]


class GatewayDriver(ServiceDriver):
    @classmethod
    def start(cls, run, manifest=None):
        service = cls(run, name_of(run.cluster.create(manifest or incremental_service())))
        service.await_shares((100, 100))
        service.active.await_ready()
        return service

    def weights(self):
        return weights_in(self.cluster.get(HTTPRoute, f"{self.name}-httproute"))

    def accept(self):
        """As a gateway's controller would."""
        parent = {
            "parentRef": {"name": f"{self.name}-gateway"},
            "controllerName": "example.invalid/gateway",
            "conditions": _true("Accepted", "ResolvedRefs"),
        }
        self._report(Gateway, "gateway", {"conditions": _true("Accepted", "Programmed")})
        self._report(HTTPRoute, "httproute", {"parents": [parent]})

    def _report(self, kind, suffix, status):
        change = kind, f"{self.name}-{suffix}", {"status": status}
        self.cluster.patch(*change)
        with suppress(NotFound):  # Only the real CRDs have the subresource.
            self.cluster.patch(*change, "status")

    def set_image(self, tag, **spec):
        def change(old):
            head_of(old["rayClusterConfig"])["image"] = IMAGE + tag
            old.update(spec)

        self.edit(change)

    def skip_interval(self, gaining="pending"):
        passed = {f"{gaining}ServiceStatus": {"lastTrafficMigratedTime": LONG_AGO}}
        self.cluster.patch(self.kind, self.name, {"status": passed}, "status")

    def await_shares(self, *wanted):
        """A capacity and a weight for the active cluster, and for the pending one if there is one.

        Ray and the route must say what the status does.
        """

        def agree():
            status, routed = self.status, self.weights()
            sides = [status.get(f"{each}ServiceStatus", {}) for each in ("active", "pending")]
            said = {
                side["rayClusterName"]: (side["targetCapacity"], side["trafficRoutedPercent"])
                for side in sides
                if side.get("rayClusterName")
            }
            assert tuple(said.values()) == wanted
            assert {name: (self.capacity_of(name), routed[name]) for name in routed} == said
            return True

        eventually(agree)

    def capacity_of(self, cluster):
        dashboard = self.world.heads.dashboard(self.cluster.namespace, f"{cluster}-head-svc")
        return dashboard.config.get("target_capacity")

    def reach_halfway(self, **spec):
        """Returns the old cluster and the new."""
        self.accept()
        self.set_image("-next", **spec)
        self.await_shares((100, 100), (50, 0))
        self.skip_interval()
        self.await_shares((100, 75), (50, 25))
        self.skip_interval()
        self.await_shares((50, 50), (100, 50))
        return self.active, self.pending

    def finish(self, gaining):
        """From halfway. Returns once the other cluster is gone."""
        winner = getattr(self, gaining)
        self.skip_interval(gaining)
        eventually(lambda: self.weights()[winner.name] == self._weight(gaining) == 75)
        self.skip_interval(gaining)
        self.await_alone(winner)

    def _weight(self, which):
        return self.status[f"{which}ServiceStatus"]["trafficRoutedPercent"]

    def await_alone(self, ray):
        self.await_shares((100, 100))
        eventually(lambda: self.cluster.names(RayCluster) == [ray.name])
        self.await_condition("UpgradeInProgress", "False", "NoPendingCluster")
        assert (self.weights(), self.condition("RollbackInProgress")) == ({ray.name: 100}, None)

    def turn_back(self):
        """From halfway, until the old cluster has its capacity again."""
        self.set_image("")
        self.await_condition("RollbackInProgress", "True", "DesiredClusterSpecChanged")
        self.await_shares((100, 50), (50, 50))
