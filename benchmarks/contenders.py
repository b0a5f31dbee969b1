"""The same controller on each framework, and the same writes with no controller at all."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import urllib3

from benchmarks.fleets import await_open, is_idle, passes, roles_of
from benchmarks.meters import ByRole, RedisMeter
from benchmarks.options import BUILD
from benchmarks.stage import CLIENTS, Scene
from benchmarks.widgets import PARTS, Widget
from trimtab import JSON, ConfigMap, Key
from trimtab.engine.children import owned_by
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process
from trimtab.testing import Fleet

PEERS = Path(__file__).with_name("peers")
GO_PROGRAM = BUILD / "widgets-go"
TRIMTAB, CEILING, GO = "Trimtab", "no controller", "controller-runtime"
KOPF, KOPF_ASYNC = "kopf, threads", "kopf, async"


class Running(NamedTuple):
    processes: ByRole
    reconciles: Callable[[], float | None] = lambda: None
    is_idle: Callable[[], bool] = lambda: True
    """Asked once its processes have gone quiet."""
    redis: RedisMeter | None = None


Start = Callable[[], Running]
"""Returns as soon as the process that watches exists."""
Contender = Callable[[Scene], AbstractContextManager[Start]]
"""Is entered before the objects are made, so that what it must wait for overlaps with that."""


def prepared(fleet: Fleet) -> Start:
    fleet.roles.start("worker")

    def start() -> Running:
        await_open(fleet)
        meter = RedisMeter(fleet.store.redis)
        fleet.roles.start("watch")
        return Running(roles_of(fleet), partial(passes, fleet), partial(is_idle, fleet), meter)

    return start


@contextmanager
def trimtab(scene: Scene) -> Iterator[Start]:
    with scene.fleet() as fleet:
        yield prepared(fleet)


@contextmanager
def ceiling(scene: Scene) -> Iterator[Start]:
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

    def start() -> Running:
        writes = [pool.submit(write, body) for body in api.list(Widget.kind, namespace)]
        return Running({}, is_idle=lambda: all(each.result() is None for each in writes))

    with ThreadPoolExecutor(CLIENTS) as pool:
        yield start


@contextmanager
def program(
    scene: Scene,
    role: str,
    command: Sequence[str | Path],
    env: Mapping[str, str] = os.environ,
    reconciles: Callable[[], float | None] = lambda: None,
) -> Iterator[Start]:
    def start() -> Running:
        log = scene.stage.new_directory() / f"{role}.log"
        kubeconfig = {"KUBECONFIG": str(scene.stage.plane.kubeconfig)}
        process = Process(role, command, log, {**env, **kubeconfig})
        stack.callback(process.kill)
        return Running({role: [process]}, reconciles)

    with ExitStack() as stack:
        yield start


def kopf(script: str, scene: Scene) -> AbstractContextManager[Start]:
    options = "--standalone", "--quiet", f"--namespace={scene.cluster.namespace}"
    return program(scene, "kopf", [sys.executable, "-m", "kopf", "run", *options, PEERS / script])


def go(scene: Scene) -> AbstractContextManager[Start]:
    address = f"127.0.0.1:{free_port()}"

    def reconciles() -> float:
        text = urllib3.request("GET", f"http://{address}/metrics", timeout=60).data.decode()
        return sum(
            map(float, re.findall(r"^controller_runtime_reconcile_total\S+ (\S+)", text, re.M))
        )

    command = GO_PROGRAM.absolute(), scene.cluster.namespace, address
    return program(scene, "go", command, reconciles=reconciles)


WIDGET_PEERS: Mapping[str, tuple[str, Contender]] = {
    "go": (GO, go),
    "kopf-async": (KOPF_ASYNC, partial(kopf, "kopf_async.py")),
    "kopf-threads": (KOPF, partial(kopf, "kopf_threads.py")),
    "direct": (CEILING, ceiling),
}


def contenders(peers: Collection[str]) -> dict[str, Contender]:
    found: dict[str, Contender] = {TRIMTAB: trimtab}
    found.update(each for name, each in WIDGET_PEERS.items() if name in peers)
    if GO in found and not GO_PROGRAM.exists():
        print(f"Skipping {GO}: `make bench` builds it only if Go is installed.", file=sys.stderr)
        del found[GO]
    return found
