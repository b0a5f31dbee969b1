"""The fleet's metrics, read from Redis at each scrape."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from trimtab.admission.certificates import self_signed_context
from trimtab.admission.sources import Mounted
from trimtab.config.setup import Setup
from trimtab.errors import TrimtabError
from trimtab.kube.client import Api
from trimtab.serving.http import Response, serve
from trimtab.store.upkeep import Upkeep

PATH = "/metrics"
_RESULT_LABELS = {
    "success": "success",
    "gone": "success",
    "requeue_after": "requeue_after",
    "conflict": "requeue",
    "interrupted": "requeue",
}


def serve_metrics(setup: Setup, upkeep: Upkeep, api: Api, holder: str) -> None:
    metrics, tls = setup.config.metrics, setup.config.tls
    collector = FleetCollector(setup, upkeep, holder)

    def scrape(authorization: str) -> Response:
        try:
            refusal = _refusal(api, authorization) if metrics.secure else None
            return refusal or Response(200, generate_latest(collector), CONTENT_TYPE_LATEST)
        except TrimtabError:
            return Response(503, b"Redis or the API server is unavailable\n")

    if not metrics.secure:
        serve(metrics.address, {PATH: scrape})
    elif metrics.cert_dir:
        mounted = Mounted(metrics.cert_dir, tls)
        serve(metrics.address, {PATH: scrape}, lambda: mounted.current().context)
    else:
        context = self_signed_context(tls)
        serve(metrics.address, {PATH: scrape}, lambda: context)


class FleetCollector:
    """Only a controller's leading watcher exports it, or a sum over replicas would multiply it."""

    def __init__(self, setup: Setup, upkeep: Upkeep, holder: str) -> None:
        self._setup = setup
        self._upkeep = upkeep
        self._holder = holder

    def collect(self) -> Iterator[Metric]:
        states = self._upkeep.survey().controllers
        led = {name: state for name, state in states.items() if state.leader == self._holder}

        leading = GaugeMetricFamily(
            "leader_election_master_status",
            "1 if this watcher leads the controller",
            labels=["name"],
        )
        depth = GaugeMetricFamily(
            "workqueue_depth", "Keys that are ready", labels=["name", "controller", "priority"]
        )
        active = _per_controller("active_workers", "Reconciles that hold a lease")
        limit = _per_controller("max_concurrent_reconciles", "The controller's fleet-wide limit")
        for name in self._setup.controllers:
            leading.add_metric([name], name in led)
        for name, state in led.items():
            depth.add_metric([name, name, "0"], state.fresh)
            depth.add_metric([name, name, "-100"], state.low)
            active.add_metric([name], state.running)
            limit.add_metric([name], state.limit)
        yield from (leading, depth, active, limit, self._results(list(led)))
        yield from self._counters([name for name in self._setup.controllers if name in led])

    def _results(self, controllers: list[str]) -> Metric:
        totals: Counter[tuple[str, str]] = Counter()
        for (controller, result), total in self._upkeep.results().items():
            if controller in controllers:
                totals[controller, _RESULT_LABELS.get(result, "error")] += total
        family = CounterMetricFamily(
            "controller_runtime_reconcile", "Finished reconciles", labels=["controller", "result"]
        )
        for labels, total in totals.items():
            family.add_metric(labels, total)
        return family

    def _counters(self, controllers: list[str]) -> Iterator[Metric]:
        families = {
            counter.name: CounterMetricFamily(counter.name, counter.help, labels=counter.labels)
            for name in controllers
            for counter in self._setup.controllers[name].controller.counters
        }
        for name, labels, total in self._upkeep.counters():
            if name in families:
                families[name].add_metric(labels, total)
        yield from families.values()


def _per_controller(name: str, help: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"controller_runtime_{name}", help, labels=["controller"])


def _refusal(api: Api, authorization: str) -> Response | None:
    """Ask the API server who holds this token, and whether they may get /metrics."""
    scheme, _, token = authorization.partition(" ")
    status = {}
    if scheme.lower() == "bearer" and token:
        path = "/apis/authentication.k8s.io/v1/tokenreviews"
        status = api.request("POST", path, {"spec": {"token": token}})["status"]
    if not status.get("authenticated"):
        return Response(401, b"unauthorized\n")
    user = status["user"]
    spec = {field: user[field] for field in ("uid", "groups", "extra") if field in user}
    spec |= {"user": user["username"], "nonResourceAttributes": {"path": PATH, "verb": "get"}}
    review = api.request(
        "POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec}
    )
    return None if review["status"]["allowed"] else Response(403, b"forbidden\n")
