"""A control plane to measure on. Times and counts come from its audit log."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from benchmarks import widgets
from benchmarks.meters import ByRole, await_quiet
from benchmarks.widgets import Widget
from trimtab import JSON, ConfigMap
from trimtab.kube.crd import crd_for
from trimtab.kube.objects import Object
from trimtab.sandbox.control_plane import ControlPlane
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

    def new_scene(self) -> "Scene":
        cluster = Cluster.in_new_namespace(replace(self.plane.api, user_agent=HARNESS))
        return Scene(self, cluster, len(self.audit.entries()))

    def populate(self, count: int, **spec: object) -> "Scene":
        """A new namespace with this many Widgets, none of them reconciled."""
        scene = self.new_scene()
        scene.populate(count, **spec)
        return scene

    @property
    def roles(self) -> ByRole:
        return {"control plane": self.plane.processes}

    def await_quiet(self) -> None:
        await_quiet(self.roles, share=0.3)

    def discover_kinds(self) -> None:
        """Or the garbage collector would learn of new CRDs up to 30 s later, in someone's turn."""
        (manager,) = (each for each in self.plane.processes if each.role == "controller-manager")
        manager.kill()
        manager.log.write_text("")
        manager.start()
        eventually(lambda: "Proceeding to collect garbage" in manager.log.read_text())


@dataclass
class Scene:
    stage: Stage
    cluster: Cluster
    first_entry: int

    def create(self, name: str, **spec: object) -> JSON:
        body = Widget.from_json({"metadata": {"name": name}, "spec": {"value": 1, **spec}})
        return self.cluster.create(body.to_json())

    def populate(self, count: int, **spec: object) -> None:
        for_each(lambda number: self.create(f"w{number}", **spec), count)

    def fleet(self, module: ModuleType = widgets, **config: object) -> Fleet:
        """The module declares a controller named `widget`."""
        sections = {"widget": {"namespaces": [self.cluster.namespace]}}
        settings = {**NO_RATE_LIMIT, "controllers": sections, **config}
        load = [str(module.__file__)]
        return Fleet(self.stage.plane, self.stage.new_directory(), load=load, config=settings)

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
            time.sleep(0.25)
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
        stage.discover_kinds()
        yield stage


def is_status_write(entry: Entry) -> bool:
    return entry.resource == "widgets/status" and entry.status == 200


def for_each(function: Callable[[int], object], count: int) -> None:
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(function, range(count)))
