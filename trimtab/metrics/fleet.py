"""The fleet's metrics, read from Redis at each scrape.

A sum over replicas must not multiply a value, so each series has one exporter: a controller's is
its leading watcher, and the fleet's is the leader of the first controller by name.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from prometheus_client.core import (
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from trimtab.config.setup import Setup
from trimtab.errors import StoreUnavailable
from trimtab.metrics.controllers import DeclaredMetrics
from trimtab.metrics.families import Samples, counter, gauge, requests_counter
from trimtab.metrics.limits import limit_metrics
from trimtab.store import heartbeat, metrics
from trimtab.store.client import Store
from trimtab.store.status import NO_SUCH_KIND, ControllerState, FleetState, StatusReader

_RESULTS = {
    "success": ("success", "gone", "paused"),
    "error": ("error", "timeout", "terminal", "crash"),
    "requeue": ("conflict", "interrupted", "limited"),
    "requeue_after": ("requeue_after",),
}
_RETRIED = ("error", "timeout", "crash", "conflict", "interrupted", "requeue_after")
_ROLES = ("watch", "worker", "beat", "flower")


class FleetCollector(Collector):
    def __init__(self, setup: Setup, store: Store, holder: str) -> None:
        self._setup = setup
        self._store = store
        self._status = StatusReader(store)
        self._holder = holder
        self._declared = DeclaredMetrics(store)

    def collect(self) -> Iterator[Metric]:
        try:
            collected, up = list(self._from_redis()), True
        except StoreUnavailable:
            collected, up = [], False
        yield GaugeMetricFamily("trimtab_redis_up", "1 if this watcher can read Redis", up)
        yield from collected

    def _from_redis(self) -> Iterator[Metric]:
        fleet, sums = self._status.fleet_state(), self._status.totals()
        leaders = {name: s.leader for name, s in sorted(fleet.controllers.items()) if s.leader}
        led = {name: fleet.controllers[name] for name in leaders if leaders[name] == self._holder}
        leading = (([name], name in led) for name in self._setup.controllers)
        yield gauge("leader_election_master_status", "1 if this watcher leads", ["name"], leading)

        controllers = _Controllers(led, Counter(self._status.results()), Counter(sums))
        yield from controllers.as_controller_runtime()
        yield from controllers.as_workqueue()
        yield from controllers.our_own()
        specs = [each for each in self._setup.controllers.values() if each.name in led]
        yield from self._declared.of(specs)
        yield from limit_metrics(self._store, specs, sums)
        if next(iter(leaders.values()), None) == self._holder:
            yield from self._fleet(fleet, sums)

    def _fleet(self, fleet: FleetState, sums: Mapping[str, int]) -> Iterator[Metric]:
        memory = self._status.memory()
        limit = max(state.fleet_limit for state in fleet.controllers.values())
        for name, help, value in (
            ("redis_memory_used_bytes", "Memory that Redis uses", memory.used),
            ("redis_memory_limit_bytes", "Redis's maxmemory, or 0", memory.limit),
            ("max_concurrent_reconciles", "The limit of the whole fleet", limit),
            ("delayed_keys", "Keys in a delay or a backoff", fleet.delayed),
        ):
            yield GaugeMetricFamily(f"trimtab_{name}", help, value)
        roles = Counter(p.role for p in heartbeat.present(self._store.redis, self._store.config))
        counts = (([role], roles[role]) for role in _ROLES)
        yield gauge("trimtab_processes", "Running processes", ["role"], counts)
        yield requests_counter(metrics.requests(sums))


class _Controllers:
    def __init__(
        self,
        states: Mapping[str, ControllerState],
        results: Counter[tuple[str, str]],
        sums: Counter[str],
    ) -> None:
        self._states = states
        self._results = results
        self._sums = sums

    def as_controller_runtime(self) -> Iterator[Metric]:
        prefix, labels = "controller_runtime", ["controller"]
        ended = (
            ([name, label], self._ended(name, *results))
            for name in self._states
            for label, results in _RESULTS.items()
        )
        yield counter(f"{prefix}_reconcile", "Finished reconciles", [*labels, "result"], ended)
        for name, help, results in (
            ("reconcile_errors", "Failed reconciles", _RESULTS["error"]),
            ("terminal_reconcile_errors", "Failures that wait for a change", ("terminal",)),
            ("reconcile_timeouts", "Reconciles that passed their deadline", ("timeout",)),
        ):
            samples = (([each], self._ended(each, *results)) for each in self._states)
            yield counter(f"{prefix}_{name}", help, labels, samples)
        help = "Reconciles that raised an unexpected error, hung or ended their process"
        yield counter(f"{prefix}_reconcile_panics", help, labels, self._sum("panics"))
        yield self._histogram(f"{prefix}_reconcile_time_seconds", "Time at work", labels, "worked")
        limits, active = self._each(lambda s: s.limit), self._each(lambda s: s.running)
        yield gauge(f"{prefix}_max_concurrent_reconciles", "The controller's limit", labels, limits)
        yield gauge(f"{prefix}_active_workers", "Reconciles that hold a claim", labels, active)

    def as_workqueue(self) -> Iterator[Metric]:
        labels = ["name", "controller"]
        depths = (
            ([name, name, priority], depth)
            for name, state in self._states.items()
            for priority, depth in (("0", state.fresh), ("-100", state.low))
        )
        yield gauge("workqueue_depth", "Keys that are ready", [*labels, "priority"], depths)
        yield counter("workqueue_adds", "Keys that became ready", labels, _twice(self._sum("adds")))
        retries = (([name, name], self._ended(name, *_RETRIED)) for name in self._states)
        yield counter("workqueue_retries", "Keys put back after a reconcile", labels, retries)
        yield self._histogram("workqueue_queue_duration_seconds", "Time in line", labels, "waited")
        yield self._histogram("workqueue_work_duration_seconds", "Time at work", labels, "worked")
        total = _twice(self._each(lambda s: sum(s.running_for)))
        longest = _twice(self._each(lambda s: max(s.running_for, default=0)))
        yield gauge(
            "workqueue_unfinished_work_seconds", "Ages of reconciles, summed", labels, total
        )
        name = "workqueue_longest_running_processor_seconds"
        yield gauge(name, "The age of the oldest running reconcile", labels, longest)

    def our_own(self) -> Iterator[Metric]:
        labels = ["controller"]
        gauges: dict[str, tuple[str, Callable[[ControllerState], float]]] = {
            "paused": ("1 if the controller is paused", lambda s: s.paused),
            "permitted": ("1 if the fleet holds its Leases", lambda s: s.permitted),
            "served": ("1 if a worker may claim the controller's keys", lambda s: s.served),
            "longest_wait_seconds": (
                "How long the oldest ready key has waited",
                lambda s: s.longest_wait,
            ),
            "failing_objects": ("Objects whose last reconcile failed", lambda s: s.failing),
            "looping_objects": ("Objects whose passes keep rewriting a field", lambda s: s.looping),
            "stuck_objects": (
                "Objects that have failed for long, or are judged stuck",
                lambda s: s.long_failing + s.judged_stuck,
            ),
            "stream_silence_seconds": (
                "The longest that a stream has had no answer",
                _longest_silence,
            ),
            "absent_kinds": ("Streams whose CRD is not installed", _absent_kinds),
        }
        for name, (help, value) in gauges.items():
            yield gauge(f"trimtab_{name}", help, labels, self._each(value))
        help = "Reconciles whose worker died or froze"
        yield counter("trimtab_expired_leases", help, labels, self._sum("lost"))

    def _ended(self, controller: str, *results: str) -> int:
        return sum(self._results[controller, result] for result in results)

    def _each(self, value: Callable[[ControllerState], float]) -> Samples:
        return [([name], value(state)) for name, state in self._states.items()]

    def _sum(self, what: str) -> Samples:
        return [([name], self._sums[f"{what} {name}"]) for name in self._states]

    def _histogram(self, name: str, help: str, labels: list[str], what: str) -> Metric:
        family = HistogramMetricFamily(name, help, labels=labels)
        for controller in self._states:
            buckets, seconds = metrics.histogram(self._sums, what, controller)
            family.add_metric([controller] * len(labels), buckets, seconds)
        return family


def _twice(samples: Samples) -> Samples:
    return [([*labels, *labels], value) for labels, value in samples]


def _longest_silence(state: ControllerState) -> float:
    return max((stream.silence or 0 for stream in state.streams.values()), default=0)


def _absent_kinds(state: ControllerState) -> int:
    needless = {id for id, watched in state.about.streams.items() if not watched.needs_crd}
    return sum(
        stream.checkpoint == NO_SUCH_KIND and id not in needless
        for id, stream in state.streams.items()
    )
