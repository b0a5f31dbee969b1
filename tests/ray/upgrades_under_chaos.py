"""RayServices that are upgraded through a Gateway, turned back and edited again, for chaos runs."""

import threading
from collections import Counter
from contextlib import suppress

from tests.chaos.subject import Subject
from tests.ray.driver import World, name_of
from tests.ray.fake import APPLICATIONS, Heads
from tests.ray.gateways import GatewayDriver, gateway_crds, incremental_service, weights_in
from tests.ray.manifests import IMAGE, SERVE_CONFIG, head_of
from trimtab import ApiError, Service
from trimtab.controllers.ray import RayCluster, RayService
from trimtab.controllers.ray.service.kinds import Gateway, HTTPRoute

SURGE_AND_STEP = {"halves": (50, 50), "thirds": (40, 40), "uneven": (70, 30)}


def spec_of(name, version):
    """The Serve config tells which image it is meant for."""
    surge, step = SURGE_AND_STEP[name]
    config = f"{SERVE_CONFIG}  route_prefix: /{version}\n"
    options = {"maxSurgePercent": surge, "stepSizePercent": step}
    manifest = incremental_service(name, options, serveConfigV2=config)
    head_of(manifest["spec"]["rayClusterConfig"])["image"] = f"{IMAGE}:{version}"
    return manifest


def version_of(cluster):
    return int(head_of(cluster["spec"])["image"].rpartition(":")[2])


def broken_promises(weights, configs):
    """`configs` has the last Serve config of each cluster that exists."""
    if sum(weights.values()) != 100:
        yield f"the weights {weights} do not add up"
    for name, weight in weights.items():
        capacity = configs.get(name, {}).get("target_capacity", 0)
        if weight > capacity:
            yield f"{name} has {weight}% of the traffic, and {capacity}% capacity"


class IncrementalUpgrades(Subject):
    """An interval ends only when a step says so, so the moves of traffic fall within the faults."""

    controllers = ("ray",)
    kinds = (RayService, RayCluster, Gateway, HTTPRoute)
    polls = True

    def __init__(self, run):
        super().__init__(run)
        self._heads, self._lock = Heads(), threading.Lock()
        world = World(None, self.cluster, self._heads)
        self._services = {name: GatewayDriver(world, name) for name in SURGE_AND_STEP}
        self._history = {name: [] for name in SURGE_AND_STEP}
        self._versions, self._broken, self._splits = {}, set(), {}
        self._moves = Counter()

    def settings(self):
        return {"ray": {"use_kubernetes_proxy": True, "poll_services": 0.5}}

    def prepare(self):
        for crd in gateway_crds():
            self.insist(self.cluster.create, crd)
        self.run.proxy.pods = self._answer
        over = threading.Event()

        def play_the_gateway():
            while not over.wait(0.2):
                with suppress(ApiError):
                    for route in self.cluster.list(HTTPRoute):
                        if "status" not in route:
                            self._services[name_of(route).removesuffix("-httproute")].accept()
                with self._lock:
                    self._inspect()

        gateway = threading.Thread(target=play_the_gateway)
        gateway.start()
        self.run.callback(gateway.join)
        self.run.callback(over.set)

    def _answer(self, request, headers, body):
        """Capacity changes only here, so traffic that ran ahead of it shows at the latest now."""
        if request.method != "PUT":
            return self._heads(request, headers, body)
        with self._lock:
            self._inspect()
            reply = self._heads(request, headers, body)
            self._inspect()
        return reply

    def _dashboard(self, cluster):
        return self._heads.dashboard(self.cluster.namespace, f"{cluster}-head-svc")

    def _inspect(self):
        with suppress(ApiError):
            routes = self.cluster.list(HTTPRoute)
            clusters = {name_of(each): version_of(each) for each in self.cluster.list(RayCluster)}
            self._versions |= clusters
            configs = {name: self._dashboard(name).config for name in clusters}
            for route in (each for each in self.cluster.list(HTTPRoute) if each in routes):
                weights = weights_in(route)
                self._broken.update(broken_promises(weights, configs))
                *_, newest = weights
                if len(weights) == 2 and weights[newest] != (was := self._splits.get(newest, 0)):
                    self._moves["forward" if weights[newest] > was else "back"] += 1
                    self._splits[newest] = weights[newest]

    def step(self):
        for name, history in self._history.items():
            dice = self.random.random()
            if not history:
                history.append(1)
                self.insist(self.cluster.create, spec_of(name, 1))
            elif dice < 0.3 or len(history) == 1:
                is_revert = dice < 0.15 and len(history) > 1
                history.append(history[-2] if is_revert else max(history) + 1)
                edit = {"spec": spec_of(name, history[-1])["spec"]}
                self.insist(self.cluster.patch, RayService, name, edit)
            else:
                self.insist(self._skip_interval, self._services[name])

    def _skip_interval(self, service):
        if service.status.get("pendingServiceStatus", {}).get("rayClusterName"):
            service.skip_interval(self._gaining(service))

    def _gaining(self, service):
        return "active" if service.condition("RollbackInProgress") else "pending"

    def _is_alone(self, service):
        status, wanted = service.status, self._history[service.name][-1]
        if status.get("pendingServiceStatus", {}).get("rayClusterName"):
            return False
        active = status["activeServiceStatus"]["rayClusterName"]
        is_current = version_of(self.cluster.get(RayCluster, active)) == wanted
        return is_current and service.weights() == {active: 100}

    def _awaits_interval(self, service):
        body = service.get()
        side = body["status"][f"{self._gaining(service)}ServiceStatus"]
        is_seen = body["status"]["observedGeneration"] == body["metadata"]["generation"]
        is_recent = not side["lastTrafficMigratedTime"].startswith("2020")
        return is_seen and is_recent and side["trafficRoutedPercent"] < side["targetCapacity"]

    def has_converged(self):
        return all(self._is_alone(s) or self._awaits_interval(s) for s in self._services.values())

    def has_ended(self):
        for service in self._services.values():
            self._skip_interval(service)
        left = len(self.cluster.list(RayCluster)), len(self.cluster.list(Service))
        count = len(self._services)
        return (
            all(map(self._is_alone, self._services.values()))
            and left == (count, 3 * count)
            and all(each.status.get("numServeEndpoints") == 2 for each in self._services.values())
        )

    def end_state(self):
        def of(service):
            conditions = {each["type"]: each["reason"] for each in service.status["conditions"]}
            head = self.cluster.get(Service, f"{service.name}-head-svc")["spec"]["selector"]
            return conditions, self._dashboard(head["ray.io/cluster"]).config

        return {name: of(service) for name, service in self._services.items()}

    def violations(self):
        yield from sorted(self._broken)
        for name, version in self._versions.items():
            sent = self._dashboard(name).sent("PUT", APPLICATIONS)
            prefixes = {each["applications"][0]["route_prefix"] for each in sent}
            if prefixes - {f"/{version}"}:
                yield f"{name} runs version {version}, and was sent the configs {prefixes}"

    def facts(self):
        return {"clusters": len(self._versions), **self._moves}
