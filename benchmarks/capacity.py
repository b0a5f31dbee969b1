"""How many events one watcher takes, and how many reconciles one core of Redis takes."""

import time
from functools import partial

from benchmarks import report
from benchmarks.fleets import await_open, is_synced, once_idle, passes, roles_of, streams_of
from benchmarks.meters import cpu_by_role
from benchmarks.options import Options
from benchmarks.probes import pod_cache
from benchmarks.servers.stand_in import standing_in
from benchmarks.stage import NO_RATE_LIMIT, Stage, new_stage
from trimtab import Pod
from trimtab.kube.codec import encode
from trimtab.testing import Fleet, eventually

NODES = 100
SMALL_EVENTS, LARGE_EVENTS = 60_000, 20_000
WIDGETS = 1000
RESYNCS = 3


def capacity(options: Options) -> str:
    with new_stage() as stage:
        events = [
            _events(stage, options.size(NODES), options.size(count), small=small)
            for count, small in ((SMALL_EVENTS, True), (LARGE_EVENTS, False))
        ]
        reconciles = _reconciles(stage, options.size(WIDGETS))
    of_events = (
        "Bytes in an object",
        "Events per second",
        "Per CPU second of the watcher",
        "Per CPU second of Redis",
        "Redis bytes per cached object",
    )
    of_reconciles = (
        "Widgets that are",
        "Reconciles per CPU second of Redis",
        "Widgets per CPU second of Redis",
        "Widgets per CPU second of the worker",
    )
    return f"{report.table(of_events, events)}\n{report.table(of_reconciles, reconciles)}"


def _events(stage: Stage, nodes: int, count: int, *, small: bool) -> list[str]:
    """There is no worker, so that Redis's time is the watcher's doing."""
    with (
        standing_in(stage, nodes, small=small) as stand_in,
        Fleet(
            stage.plane,
            stage.new_directory(),
            load=[pod_cache.__file__],
            config=NO_RATE_LIMIT,
            env={"KUBECONFIG": str(stand_in.kubeconfig)},
        ) as fleet,
    ):
        size = len(encode(next(stand_in.api.pages(Pod.kind, size=1)).items[0]))
        empty = fleet.maintenance.memory().used
        fleet.start("watch")
        eventually(partial(is_synced, fleet))
        (stream,) = streams_of(fleet, "Pod")
        per_object = (fleet.maintenance.memory().used - empty) / stream.objects
        roles = roles_of(fleet)
        before = cpu_by_role(roles)
        last, began = stand_in.change_at_once(count), time.monotonic()
        eventually(lambda: streams_of(fleet, "Pod")[0].checkpoint == str(last), timeout=300)
        seconds, cpu = time.monotonic() - began, cpu_by_role(roles, before)
    figures = size, count / seconds, count / cpu["watch"], count / cpu["redis"], per_object
    return [f"{each:,.0f}" for each in figures]


def _reconciles(stage: Stage, count: int) -> list[list[str]]:
    """Redis's time includes storing what the watcher lists and sees."""
    scene = stage.new_scene()
    with scene.fleet() as fleet:
        fleet.roles.start("worker")
        scene.populate(count)
        await_open(fleet)
        roles = roles_of(fleet)

        def row(name: str, widgets: int, before: dict[str, float], passed: int) -> list[str]:
            cpu = once_idle(fleet, partial(cpu_by_role, roles, before))
            reconciles = passes(fleet) - passed
            rates = reconciles / cpu["redis"], widgets / cpu["redis"], widgets / cpu["worker"]
            return [name, *(f"{each:,.0f}" for each in rates)]

        before = cpu_by_role(roles)
        fleet.start("watch")
        scene.await_statuses(count)
        writing = row("new, and need four writes", count, before, 0)

        before, passed = cpu_by_role(roles), passes(fleet)
        for number in range(1, RESYNCS + 1):
            fleet.maintenance.resync("widget")
            _await_passes(fleet, passed + number * count)
        return [writing, row("converged, and resynced", RESYNCS * count, before, passed)]


def _await_passes(fleet: Fleet, total: int) -> None:
    eventually(lambda: passes(fleet) >= total)
    once_idle(fleet, lambda: None)
