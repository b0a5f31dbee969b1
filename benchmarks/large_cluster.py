"""All five controllers beside other people's pods, up to Kubernetes' own limits."""

import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median

from benchmarks import report
from benchmarks.controllers import eno
from benchmarks.fleets import await_open, is_synced, passes, roles_of, streams_of
from benchmarks.meters import SlowLog, cpu_by_role, peak_mb
from benchmarks.options import Options
from benchmarks.servers.population import LARGE_POD_CPU, PODS_PER_NODE, free_cpu
from benchmarks.servers.stand_in import StandIn, standing_in
from benchmarks.stage import Stage, audited_stage
from trimtab import JSON, ConfigMap
from trimtab.controllers.codeflare import AppWrapper
from trimtab.controllers.flyte import controller as flyte
from trimtab.testing import Cluster, Fleet, eventually

CONTROLLERS = "jobset", "ray", "eno", "codeflare", "flyte"
NODES = 5000
CHANGES_PER_SECOND = 100
CHURN_SECONDS = 60
SYNC_PATIENCE, PATIENCE = 900, 120
WRAPPER = "waiting"

Rows = list[tuple[str, str]]


def large_cluster(options: Options) -> str:
    nodes = options.size(NODES)
    with (
        audited_stage([AppWrapper]) as stage,
        standing_in(stage, nodes) as stand_in,
        _fleet(stage, stand_in) as fleet,
    ):
        fleet.install()
        fleet.start("worker", "webhook")
        await_open(fleet)
        run = _Run(fleet, stand_in, stage.new_scene().cluster)
        rows: Rows = []
        try:
            rows += run.sync()
            rows += run.queue(nodes)
            rows += run.churn(max(options.size(CHURN_SECONDS), 5))
            rows += run.make_room()
        except TimeoutError as error:
            rows.append(("GAVE UP", str(error)))
        rows += run.peaks()
    return report.table([f"Beside {nodes * PODS_PER_NODE:,} pods and {nodes:,} nodes", ""], rows)


def _fleet(stage: Stage, stand_in: StandIn) -> Fleet:
    directory = stage.new_directory()
    # There are no actions, so nothing is sent to Flyte's services.
    sections = {"eno": eno.SETTINGS, "flyte": flyte.defaults(directory, stand_in.url)}
    return Fleet(
        stage.plane,
        directory,
        controllers=CONTROLLERS,
        config={"controllers": sections},
        env={"KUBECONFIG": str(stand_in.kubeconfig)},
    )


def _wrapper(cpus: int) -> JSON:
    item = {
        "generictemplate": ConfigMap(metadata={"name": WRAPPER}).to_json(),
        "custompodresources": [{"replicas": cpus, "requests": {"cpu": 1}}],
    }
    body = {"metadata": {"name": WRAPPER}, "spec": {"resources": {"GenericItems": [item]}}}
    return AppWrapper.from_json(body).to_json()


class _Run:
    def __init__(self, fleet: Fleet, stand_in: StandIn, cluster: Cluster) -> None:
        self._fleet, self._stand_in, self._cluster = fleet, stand_in, cluster
        self._slow_log = SlowLog(fleet.store.redis)

    def sync(self) -> Rows:
        self._fleet.roles.start("watch")
        seconds = self._seconds_until("the sync", partial(is_synced, self._fleet), SYNC_PATIENCE)
        return [("From the watcher's start until all is synced", f"{seconds:.1f} s")]

    def queue(self, nodes: int) -> Rows:
        """The wrapper fits only once the large pod has ended."""
        wrapper = _wrapper(int(free_cpu(nodes)) + LARGE_POD_CPU // 2)
        eventually(lambda: self._cluster.create(wrapper))
        seconds = self._seconds_until("the answer", lambda: self._step() == "Backoff", PATIENCE)
        return [("Until a new AppWrapper is told to wait", f"{seconds:.1f} s")]

    def churn(self, seconds: int) -> Rows:
        roles = {**roles_of(self._fleet), "the stand-in": [self._stand_in.process]}
        cpu, passed, began = cpu_by_role(roles), passes(self._fleet), time.monotonic()
        first, lags = self._stand_in.change_steadily(CHANGES_PER_SECOND), []
        while time.monotonic() < began + seconds:
            time.sleep(1)
            lags.append(self._lag())
            self._slow_log.longest_ms()
        elapsed, changes = time.monotonic() - began, self._stand_in.version() - first
        percent = {role: 100 * each / elapsed for role, each in cpu_by_role(roles, cpu).items()}
        if self._step() != "Backoff":
            raise RuntimeError("the AppWrapper stopped waiting, though it does not fit")
        lag = f"{median(lags):.2f} s, {max(lags):.2f} s, {lags[-1]:.2f} s"
        return [
            ("Pod changes", f"{changes / elapsed:.0f} a second, for {elapsed:.0f} s"),
            ("The checkpoint's lag: median, most, last", lag),
            ("CPU meanwhile, % of a core", report.by_role([percent], 1)),
            ("Reconciles meanwhile", str(passes(self._fleet) - passed)),
        ]

    def make_room(self) -> Rows:
        """The changes go on."""
        self._stand_in.make_room()
        seconds = self._seconds_until("the admission", self._is_admitted, PATIENCE)
        return [("From room being made until the AppWrapper's item exists", f"{seconds:.1f} s")]

    def peaks(self) -> Rows:
        redis_mb = self._fleet.store.redis.info("memory")["used_memory_peak"] / 1e6
        resident = {role: peak_mb(each[0]) for role, each in roles_of(self._fleet).items()}
        return [
            ("Redis's peak used memory", f"{redis_mb:.0f} MB"),
            ("Peak resident MB", report.by_role([resident], 0)),
            ("The longest script", f"{self._slow_log.longest_ms():.1f} ms"),
        ]

    def _step(self) -> str | None:
        return AppWrapper.from_json(self._cluster.get(AppWrapper, WRAPPER)).status.step

    def _is_admitted(self) -> bool:
        return self._cluster.exists(ConfigMap, WRAPPER)

    def _lag(self) -> float:
        """Of the stream that is furthest behind, among those that see every pod."""
        reached = min(int(each.checkpoint or 0) for each in streams_of(self._fleet, "Pod"))
        return (self._stand_in.version() - reached) / CHANGES_PER_SECOND

    def _seconds_until(self, what: str, is_so: Callable[[], bool], patience: float) -> float:
        began = time.monotonic()
        while not is_so():
            for each in (*self._fleet.roles.processes, self._stand_in.process):
                if each.exit_status is not None:
                    raise RuntimeError(f"{each.role} exited: {each.last_words()}")
            waited = time.monotonic() - began
            if waited > patience:
                raise TimeoutError(f"{what} took over {patience} s")
            self._slow_log.longest_ms()
            time.sleep(min(0.05 + waited / 50, 1))
        seconds = time.monotonic() - began
        print(f"{what}: {seconds:.1f} s", file=sys.stderr)
        return seconds
