"""A control plane to measure on. Times and counts come from its audit log."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from benchmarks import widgets
from benchmarks.widgets import Widget
from trimtab import JSON, ConfigMap
from trimtab.kube.crd import crd_for
from trimtab.kube.objects import Object
from trimtab.sandbox.control_plane import ControlPlane
from trimtab.sandbox.processes import Process
from trimtab.testing import Cluster, Fleet, eventually
from trimtab.testing.audit import WRITES, AuditLog, Entry
from trimtab.testing.plugin import running_control_plane

HARNESS = "harness"
CLIENTS = 16
NO_RATE_LIMIT = {"qps": 1e6, "burst": 10**6}


@dataclass
class Stage:
    plane: ControlPlane
    audit: AuditLog
    directory: Path

    def new_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.directory))

    def populate(self, count: int, **spec: object) -> "Scene":
        """A new namespace with this many Widgets, none of them reconciled."""
        cluster = Cluster.in_new_namespace(replace(self.plane.api, user_agent=HARNESS))
        scene = Scene(self, cluster, len(self.audit.entries()))
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(lambda number: scene.create(f"w{number}", **spec), range(count)))
        return scene


@dataclass
class Scene:
    stage: Stage
    cluster: Cluster
    first_entry: int

    def create(self, name: str, **spec: object) -> JSON:
        body = Widget.from_json({"metadata": {"name": name}, "spec": {"value": 1, **spec}})
        return self.cluster.create(body.to_json())

    def fleet(self, **config: object) -> Fleet:
        sections = {"widget": {"namespaces": [self.cluster.namespace]}}
        settings = {**NO_RATE_LIMIT, "controllers": sections, **config}
        return Fleet(
            self.stage.plane, self.stage.new_directory(), load=[widgets.__file__], config=settings
        )

    def entries(self, since: int = 0) -> list[Entry]:
        """What the controller under test has done in this namespace."""
        recent = self.stage.audit.entries()[since or self.first_entry :]
        return [e for e in recent if e.namespace == self.cluster.namespace and e.agent != HARNESS]

    def await_statuses(self, count: int) -> list[Entry]:
        """Polls seldom, because the harness shares two cores with what it measures."""
        deadline = time.monotonic() + 60 + count / 10
        done: set[str] = set()
        seen = self.first_entry
        while len(done) < count:
            if time.monotonic() > deadline:
                raise TimeoutError(f"only {len(done)} of {count} Widgets converged")
            time.sleep(0.5)
            entries = self.stage.audit.entries()
            mine = (each for each in entries[seen:] if each.namespace == self.cluster.namespace)
            done |= {each.name for each in mine if is_status_write(each)}
            seen = len(entries)
        return self.entries()

    def change(self, name: str, value: int) -> float:
        """Seconds from the API server's receipt of a change to its receipt of the first write."""
        mark = len(self.stage.audit.entries())
        self.cluster.patch(Widget, name, {"spec": {"value": value}})

        def writes(by: Callable[[Entry], bool]) -> list[Entry]:
            recent = self.stage.audit.entries()[mark:]
            return [each for each in recent if each.name == name and each.is_write and by(each)]

        time.sleep(0.03)
        eventually(lambda: writes(is_status_write))
        ours = eventually(lambda: writes(lambda each: each.agent == HARNESS))
        return min(e.received for e in writes(lambda e: e.agent != HARNESS)) - ours[0].received


@contextmanager
def audited_stage(kinds: Sequence[type[Object]]) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="trimtab-bench-") as name:
        directory = Path(name)
        audit = AuditLog(directory, [each.kind for each in kinds], [*WRITES, "list", "watch"])
        with running_control_plane(directory, **audit.flags) as plane:
            yield Stage(plane, audit, directory)


@contextmanager
def new_stage() -> Iterator[Stage]:
    """One for Widgets."""
    with audited_stage([Widget, ConfigMap]) as stage:
        default = Cluster(stage.plane.api, "default")
        default.create(crd_for([Widget]))
        eventually(lambda: default.list(Widget) == [])
        yield stage


def is_status_write(entry: Entry) -> bool:
    return entry.resource == "widgets/status" and entry.status == 200


def resident_mb(process: Process) -> float:
    return float(psutil.Process(process.pid).memory_info().rss / 1e6)


def cpu_seconds(processes: Sequence[Process]) -> float:
    return float(sum(sum(psutil.Process(each.pid).cpu_times()[:2]) for each in processes))
