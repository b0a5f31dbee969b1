"""The same controller on each framework, and the same writes with no controller at all."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import urllib3

from benchmarks.stage import CLIENTS, Scene
from benchmarks.widgets import PARTS, Widget
from trimtab import JSON, ConfigMap, Key
from trimtab.engine.children import owned_by
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process
from trimtab.testing import Fleet, eventually

PEERS = Path(__file__).with_name("peers")
TRIMTAB, CEILING, GO = "Trimtab", "no controller", "controller-runtime"
KOPF, KOPF_ASYNC = "kopf, threads", "kopf, async"


class Running(NamedTuple):
    processes: Mapping[str, Sequence[Process]]
    reconciles: Callable[[], float | None] = lambda: None


Contender = Callable[[Scene], AbstractContextManager[Running]]


def start_serving(fleet: Fleet, *roles: str) -> None:
    """The watcher starts last, once a new Redis hands out work: the clock starts at its list."""
    fleet.start(*roles)
    opens_at = int(fleet.store.redis.hget("trimtab:meta", "opens_at") or 0)
    eventually(lambda: fleet.store.redis.time()[0] * 1000 > opens_at)
    fleet.start("watch")


@contextmanager
def trimtab(scene: Scene) -> Iterator[Running]:
    with scene.fleet() as fleet:
        start_serving(fleet, "worker")

        def reconciles() -> float:
            fleet.await_idle("widget")
            return sum(fleet.maintenance.results().values())

        roles = {role: fleet.processes(role) for role in ("watch", "worker")}
        yield Running(roles | {"redis": [fleet.redis.process]}, reconciles)


@contextmanager
def ceiling(scene: Scene) -> Iterator[Running]:
    api, namespace = replace(scene.cluster.api, user_agent=CEILING), scene.cluster.namespace

    def write(body: JSON) -> None:
        widget = Widget.from_json(body)
        for number in range(PARTS):
            name = f"{widget.name}-{number}"
            part = ConfigMap(
                metadata={"namespace": namespace, "name": name}, data={"widget": widget.name}
            )
            api.create(ConfigMap.kind, owned_by(part.to_json(), widget))
        api.patch(Widget.kind, Key.of(body), {"status": {"value": 1}}, "status")

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(write, api.list(Widget.kind, namespace)))
    yield Running({})


@contextmanager
def _peer(scene: Scene, *command: str | Path) -> Iterator[Process]:
    env = os.environ | {"KUBECONFIG": str(scene.stage.plane.kubeconfig)}
    process = Process("peer", command, scene.stage.new_directory() / "peer.log", env)
    try:
        yield process
    finally:
        process.kill()


@contextmanager
def kopf(script: str, scene: Scene) -> Iterator[Running]:
    options = "--standalone", "--quiet", f"--namespace={scene.cluster.namespace}"
    with _peer(scene, sys.executable, "-m", "kopf", "run", *options, PEERS / script) as process:
        yield Running({"kopf": [process]})


@contextmanager
def go(program: Path, scene: Scene) -> Iterator[Running]:
    address = f"127.0.0.1:{free_port()}"

    def reconciles() -> float:
        text = urllib3.request("GET", f"http://{address}/metrics", timeout=60).data.decode()
        return sum(
            map(float, re.findall(r"^controller_runtime_reconcile_total\S+ (\S+)", text, re.M))
        )

    with _peer(scene, program, scene.cluster.namespace, address) as process:
        yield Running({"go": [process]}, reconciles)


def contenders(build: Path) -> dict[str, Contender]:
    found: dict[str, Contender] = {
        TRIMTAB: trimtab,
        KOPF: partial(kopf, "kopf_threads.py"),
        KOPF_ASYNC: partial(kopf, "kopf_async.py"),
        CEILING: ceiling,
    }
    if shutil.which("go") is None:
        print(f"Skipping {GO}: Go is not installed.", file=sys.stderr)
        return found
    program = build.absolute() / "widgets-go"
    subprocess.run(["go", "build", "-o", program, "."], cwd=PEERS / "go", check=True)
    return found | {GO: partial(go, program)}
