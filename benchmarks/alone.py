"""Measures of Trimtab by itself: scaling, fairness, recovery, size and idling."""

import time
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from benchmarks.fleets import passes, start_serving
from benchmarks.meters import cpu_seconds, resident_mb
from benchmarks.stage import Stage, is_status_write
from benchmarks.widgets import Widget
from trimtab.testing import Fleet, eventually
from trimtab.testing.audit import Entry

SLOTS = 4
MOST_WORKERS = 5
KEYS_PER_WORKER = 120
IDLE_SECONDS = 30


def scaling(stage: Stage, rounds: int) -> dict[int, list[float]]:
    """Reconciles per second that each wait 100 ms, by the number of workers of four slots."""
    rates: dict[int, list[float]] = {}
    scene = stage.populate(KEYS_PER_WORKER * MOST_WORKERS, wait=0.1)
    with scene.fleet(threads=SLOTS) as fleet:
        start_serving(fleet, "worker")
        for workers in range(1, MOST_WORKERS + 1):
            if workers > 1:
                fleet.start("worker")
            rates[workers] = [_backlog_rate(fleet, workers) for _ in range(rounds)]
    return rates


def _backlog_rate(fleet: Fleet, workers: int) -> float:
    window = 2.0

    def has_enough() -> bool:
        waiting = fleet.maintenance.fleet_state().controllers["widget"].low
        if waiting > window * 10 * SLOTS * (workers + 0.5):
            return True
        fleet.maintenance.resync("widget")
        time.sleep(1)
        return False

    eventually(has_enough)
    began, before = time.monotonic(), passes(fleet)
    time.sleep(window)
    return (passes(fleet) - before) / (time.monotonic() - began)


class Size(NamedTuple):
    seconds: float
    watcher_mb: float
    worker_mb: float
    redis_bytes_per_object: float
    fresh_waits: list[float]
    """Of changes made while a resync's backlog was draining."""


def size(stage: Stage, count: int) -> Size:
    scene = stage.populate(count)
    with scene.fleet() as fleet:
        redis = fleet.store.redis
        empty = redis.info("memory")["used_memory"]
        start_serving(fleet, "worker")
        entries = scene.await_statuses(count)
        seconds = max(e.answered for e in entries if is_status_write(e)) - min(
            e.received for e in entries
        )
        fleet.await_idle("widget")
        (watcher,), (worker,) = fleet.processes("watch"), fleet.processes("worker")
        streams = fleet.maintenance.fleet_state().controllers["widget"].streams
        cached = sum(each.objects for each in streams.values())
        per_object = (redis.info("memory")["used_memory"] - empty) / cached
        memory = resident_mb(watcher), resident_mb(worker)

        def backlog() -> int:
            return fleet.maintenance.fleet_state().controllers["widget"].low

        waits: list[float] = []
        while count >= 10_000 and len(waits) < 100:
            fleet.maintenance.resync("widget")
            eventually(backlog)
            while backlog():
                waits.append(scene.change(f"w{count - 1 - len(waits)}", 2))
        return Size(seconds, *memory, per_object, waits)


class Recovery(NamedTuple):
    worker_seconds: list[float]
    watcher_seconds: list[float]
    relists: int


def recovery(stage: Stage, rounds: int) -> Recovery:
    """From a SIGKILL until the interrupted key, or a change made just after, has been written."""
    scene = stage.populate(1)
    with scene.fleet() as fleet:
        start_serving(fleet, "worker")
        scene.await_statuses(1)

        def state_is(running: int) -> bool:
            return fleet.maintenance.fleet_state().controllers["widget"].running == running

        def seconds_until_written(since: float, value: int) -> float:
            scene.cluster.patch(Widget, "w0", {"spec": {"value": value, "wait": None}})
            eventually(lambda: scene.cluster.get(Widget, "w0")["status"]["value"] == value)
            return max(e.received for e in scene.entries() if is_status_write(e)) - since

        workers, watchers, first_lists = [], [], sum(map(_begins_a_list, scene.entries()))
        for turn in range(rounds):
            eventually(lambda: state_is(0))
            scene.cluster.patch(Widget, "w0", {"spec": {"wait": 30}})
            eventually(lambda: state_is(1))
            (holder,), (leader,) = fleet.processes("worker"), fleet.processes("watch")
            fleet.start("worker", "watch")
            holder.kill()
            workers.append(seconds_until_written(time.time(), 2 * turn + 2))
            leader.kill()
            watchers.append(seconds_until_written(time.time(), 2 * turn + 3))
        lists = sum(map(_begins_a_list, scene.entries()))
        return Recovery(workers, watchers, relists=lists - first_lists)


def _begins_a_list(entry: Entry) -> bool:
    """A watcher also asks for the metadata of one object, to learn the latest version."""
    query = parse_qs(urlsplit(entry.uri).query)
    is_first_page = "continue" not in query and query.get("limit") != ["1"]
    return (entry.verb, entry.resource) == ("list", "widgets") and is_first_page


def idle_percent(stage: Stage) -> dict[str, float]:
    """Of one core, for a watcher, two workers, beat, the webhook server and Redis."""
    scene = stage.populate(100)
    with scene.fleet() as fleet:
        for name in fleet.setup.controllers:
            fleet.store.redis.set(f"trimtab:beat:trimtab.resync {name}", 1)  # Due once an hour.
        start_serving(fleet, "worker", "worker", "beat", "webhook")
        scene.await_statuses(100)
        fleet.await_idle("widget")
        roles = {role: fleet.processes(role) for role in ("watch", "worker", "beat", "webhook")}
        roles["redis"] = [fleet.redis.process]
        before = {role: cpu_seconds(each) for role, each in roles.items()}
        time.sleep(IDLE_SECONDS)
        return {
            r: 100 * (cpu_seconds(each) - before[r]) / IDLE_SECONDS for r, each in roles.items()
        }
