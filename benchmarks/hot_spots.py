"""Inputs whose cost must follow the change, and not all that lies around it."""

import base64
import random
import signal
from functools import partial

from benchmarks import report
from benchmarks.fleets import await_open, is_synced, once_idle, passes, roles_of
from benchmarks.meters import RedisMeter, SlowLog, await_quiet, cpu_by_role, peak_mb
from benchmarks.options import Options
from benchmarks.probes import fan_out, largest_records
from benchmarks.stage import Scene, for_each, new_stage
from benchmarks.widgets import Widget
from trimtab import JSON, ConfigMap
from trimtab.engine.children import owned_by
from trimtab.testing import Fleet, eventually

CHILDREN, CHANGES = 3000, 10
KEYS, EVENTS = 3000, 150
PARENTS, RECORDS = 30, 450
LARGE_OBJECTS, LARGE_BYTES = 100, 900_000


def hot_spots(options: Options) -> str:
    with new_stage() as stage:
        rows = [
            _one_of_many_children(stage.new_scene(), options.size(CHILDREN)),
            _same_keys(stage.new_scene(), options.size(KEYS), options.size(EVENTS)),
            _largest_records(stage.new_scene(), options.size(RECORDS)),
            _large_objects(stage.new_scene(), options.size(LARGE_OBJECTS)),
        ]
    return report.table(["Input", "Cost"], rows)


def _create_child(scene: Scene, parent: JSON, name: str, text: str) -> None:
    child = ConfigMap(
        metadata={"namespace": scene.cluster.namespace, "name": name}, data={"a": text}
    )
    scene.cluster.create(owned_by(child.to_json(), Widget.from_json(parent)))


def _settle(fleet: Fleet, keys: int) -> int:
    """Starts the watcher beside a worker, and returns how many reconciles its list caused."""
    await_open(fleet)
    fleet.start("watch")
    eventually(lambda: passes(fleet) >= keys)
    once_idle(fleet, lambda: None)
    return passes(fleet)


def _one_of_many_children(scene: Scene, children: int) -> tuple[str, str]:
    with scene.fleet() as fleet:
        fleet.roles.start("worker")
        parent = scene.create("parent")
        for_each(lambda number: _create_child(scene, parent, f"c{number}", ""), children)
        passed, roles = _settle(fleet, 1), roles_of(fleet)
        meter, before = RedisMeter(fleet.store.redis), cpu_by_role(roles)
        for number in range(CHANGES):
            scene.cluster.patch(ConfigMap, f"c{number % children}", {"data": {"a": str(number)}})
            await_quiet(roles)
        use, cpu = once_idle(fleet, lambda: (meter.read(), cpu_by_role(roles, before)))
        reconciles = eventually(lambda: passes(fleet) - passed)
    return (
        f"A change to one of {children:,} children",
        f"{use.bytes_sent / CHANGES / 1000:,.1f} KB from Redis, "
        f"{1000 * cpu['worker'] / CHANGES:.1f} ms of the worker's CPU, "
        f"{reconciles / CHANGES:.1f} reconciles",
    )


def _same_keys(scene: Scene, keys: int, events: int) -> tuple[str, str]:
    with scene.fleet(fan_out) as fleet:
        fleet.roles.start("worker")
        scene.populate(keys)
        passed, (watcher,) = _settle(fleet, keys), fleet.processes("watch")
        watcher.signal(signal.SIGSTOP)  # So that the events reach it together.
        for_each(lambda n: scene.cluster.create(ConfigMap(metadata={"name": f"c{n}"})), events)
        slow_log, meter = SlowLog(fleet.store.redis), RedisMeter(fleet.store.redis)
        watcher.signal(signal.SIGCONT)
        use = once_idle(fleet, meter.read)
        eventually(lambda: passes(fleet) >= passed + keys)
        return (
            f"{events} events that name the same {keys:,} keys",
            f"{use.commands:,} Redis commands, with those of the {passes(fleet) - passed:,} "
            f"reconciles that follow; the longest script took {slow_log.longest_ms():.1f} ms",
        )


def _largest_records(scene: Scene, count: int) -> tuple[str, str]:
    def are_rewritten() -> bool:
        texts = [each["data"].get("a") for each in scene.cluster.list(ConfigMap)]
        return texts.count("rewritten") == count

    parents = [scene.create(f"parent{number}") for number in range(PARENTS)]
    for_each(lambda n: _create_child(scene, parents[n % PARENTS], f"c{n}", ""), count)
    with scene.fleet(largest_records) as fleet:
        slow_log = SlowLog(fleet.store.redis)
        fleet.roles.start("worker")
        _settle(fleet, PARENTS)
        eventually(are_rewritten)
        return (
            f"{count} objects with the most index values and keys: listed, read and rewritten",
            f"the longest script took {slow_log.longest_ms():.1f} ms",
        )


def _large_objects(scene: Scene, count: int) -> tuple[str, str]:
    def create(number: int) -> None:
        noise = base64.b64encode(random.Random(number).randbytes(LARGE_BYTES * 3 // 4))
        _create_child(scene, parent, f"c{number}", noise.decode())

    parent = scene.create("parent")
    without = _peak_of_a_list(scene)
    for_each(create, count)
    return (
        f"A list of {count} ConfigMaps of {LARGE_BYTES // 1000} KB",
        f"the watcher peaks at {_peak_of_a_list(scene):.0f} MB, and at {without:.0f} MB with none",
    )


def _peak_of_a_list(scene: Scene) -> float:
    with scene.fleet() as fleet:
        (watcher,) = fleet.start("watch")
        eventually(partial(is_synced, fleet))
        return peak_mb(watcher)
