"""How a controller's time grows with its objects, and what it writes once they are at rest."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from benchmarks import report
from benchmarks.fleets import approve_all, start_serving
from benchmarks.meters import cpu_seconds
from benchmarks.stage import CLIENTS, HARNESS, NO_RATE_LIMIT, Stage, audited_stage
from trimtab import JSON
from trimtab.install import install
from trimtab.kube.objects import Object
from trimtab.testing import Cluster, Fleet, eventually
from trimtab.testing.audit import Entry

QUIET_SECONDS = 1


@dataclass(frozen=True)
class Workload:
    controller: str
    kinds: Sequence[type[Object]]
    """Those whose writes are timed and counted. The first is the one that users create."""
    manifest: Callable[[int], JSON]
    """Of the object with this number. It is stored before any webhook is registered."""
    is_done: Callable[[JSON], bool]
    settings: JSON = field(default_factory=dict)
    prepare: Callable[[Cluster], object] = lambda cluster: None
    rest_seconds: float = 5
    """How long to look for writes after a resync. Make it outlast the controller's timers."""


class Trial(NamedTuple):
    stage: Stage
    cluster: Cluster
    fleet: Fleet

    def requests(self) -> list[Entry]:
        """The fleet's own."""
        return [each for each in self.stage.audit.entries() if each.agent.startswith("trimtab/")]

    def writes(self) -> list[Entry]:
        return [each for each in self.requests() if each.is_write]

    def cpu_by_role(self) -> dict[str, float]:
        ours = *self.fleet.roles.processes, self.fleet.redis.process
        return {each.role: cpu_seconds([each]) for each in (*ours, *self.stage.plane.processes)}

    def await_rest(self, is_done: Callable[[], bool], timeout: float) -> None:
        """Asks only in a lull, because the harness shares two cores with what it measures."""
        deadline, seen = time.monotonic() + timeout, -1
        while (written := len(self.writes())) != seen or not is_done():
            if time.monotonic() > deadline:
                raise TimeoutError(f"not done after {timeout:.0f} s and {written} writes")
            seen = written
            time.sleep(QUIET_SECONDS)


class Sample(NamedTuple):
    objects: int
    seconds: float
    writes: int
    cpu_seconds: dict[str, float]
    writes_at_rest: int


@contextmanager
def trial(workload: Workload, count: int) -> Iterator[Trial]:
    """A new control plane that holds `count` objects, and a fleet that has just begun on them."""
    with audited_stage(workload.kinds) as stage:
        cluster = Cluster.in_new_namespace(replace(stage.plane.api, user_agent=HARNESS))
        section = {**NO_RATE_LIMIT, **workload.settings}
        config = {**NO_RATE_LIMIT, "controllers": {workload.controller: section}}
        directory = stage.new_directory()
        with Fleet(
            stage.plane, directory, controllers=[workload.controller], config=config
        ) as fleet:
            list(install(stage.plane.api, fleet.setup, crds_only=True))
            workload.prepare(cluster)
            eventually(lambda: cluster.create(workload.manifest(0)))
            with ThreadPoolExecutor(CLIENTS) as pool:
                list(pool.map(cluster.create, map(workload.manifest, range(1, count))))
            approve_all(stage.plane.api, fleet.setup)
            fleet.install()
            start_serving(fleet, "worker", "webhook")
            yield Trial(stage, cluster, fleet)


def sample(workload: Workload, count: int) -> Sample:
    """From the fleet's first request to its last write."""
    with trial(workload, count) as run:
        before = run.cpu_by_role()

        def all_done() -> bool:
            return all(map(workload.is_done, run.cluster.list(workload.kinds[0])))

        run.await_rest(all_done, timeout=120 + count)
        writes = run.writes()
        seconds = max(e.answered for e in writes) - min(e.received for e in run.requests())
        cpu = {role: spent - before[role] for role, spent in run.cpu_by_role().items()}
        for name in run.fleet.setup.controllers:
            run.fleet.maintenance.resync(name)
        time.sleep(workload.rest_seconds)
        for name in run.fleet.setup.controllers:
            run.fleet.await_idle(name)
        return Sample(count, seconds, len(writes), cpu, len(run.writes()) - len(writes))


def growth(workload: Workload, sizes: Sequence[int], shrink: int = 1) -> str:
    samples = [sample(workload, max(size // shrink, 1)) for size in sizes]
    header = (
        f"{workload.kinds[0].kind.name}s",
        "Seconds",
        "Ratio",
        "Writes each",
        "CPU seconds",
        "Writes at rest",
    )
    rows = (
        (
            each.objects,
            f"{each.seconds:.1f}",
            f"{each.seconds / samples[0].seconds:.1f}",
            f"{each.writes / each.objects:.2f}",
            report.by_role([each.cpu_seconds], 1),
            each.writes_at_rest,
        )
        for each in samples
    )
    return report.table(header, rows)
