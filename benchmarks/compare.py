"""Trimtab beside its peers. Contenders take turns, so that drift in the machine hits them alike."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from statistics import median
from typing import NamedTuple

from benchmarks.contenders import CEILING, TRIMTAB, Contender, Running, ceiling
from benchmarks.meters import CpuTrace, RedisUse, await_quiet, cpu_by_role, resident_mb
from benchmarks.stage import HARNESS, Scene, is_status_write, new_stage
from trimtab.sandbox.processes import await_ready
from trimtab.testing.audit import Entry

LATENCY_ROUNDS = 4
CHANGES_PER_ROUND = 50


class Task(NamedTuple):
    """What each contender is given to do."""

    resource: str
    objects: int
    populate: Callable[[Scene], object]
    await_done: Callable[[Scene], object]
    done_at: Callable[[Sequence[Entry]], float]
    """From the contender's writes."""


class Sample(NamedTuple):
    objects: int
    objects_per_second: float
    writes_per_object: float
    median_write_ms: float
    reconciles_per_object: float | None
    cpu_ms_per_object: dict[str, float]
    """By the contender's role."""
    plane_cpu_ms_per_object: float
    resident_mb: dict[str, float]
    redis: RedisUse | None


def widgets_task(count: int) -> Task:
    def last_first_status(writes: Sequence[Entry]) -> float:
        return max({e.name: e.answered for e in reversed(writes) if is_status_write(e)}.values())

    return Task(
        "widgets",
        count,
        lambda scene: scene.populate(count),
        lambda scene: scene.await_statuses(count),
        last_first_status,
    )


def converge(scene: Scene, contender: Contender, task: Task) -> Sample:
    """The clock and CPU start at its first request for the objects. CPU runs until it is idle."""
    stage, count = scene.stage, task.objects
    with contender(scene) as start:
        task.populate(scene)
        stage.await_quiet()
        mark = len(stage.audit.entries())

        def requests() -> list[Entry]:
            recent = stage.audit.entries()[mark:]
            return [e for e in recent if not e.agent.startswith((HARNESS, "trimtab-sandbox"))]

        def asked() -> list[float]:
            return [each.received for each in requests() if each.resource == task.resource]

        running = start()
        roles = {**running.processes, **stage.roles}
        with CpuTrace(roles) as trace:
            await_ready("the contender", asked, [p for each in roles.values() for p in each])
        task.await_done(scene)
        began = min(asked())
        while True:
            await_quiet(running.processes)
            spent, redis = cpu_by_role(roles, trace.at(began)), _redis_use(running)
            if running.is_idle():
                break
        reconciles = running.reconciles()
        memory = {role: resident_mb(each[0]) for role, each in running.processes.items()}
        writes = [each for each in requests() if each.is_write]
    cpu = {role: 1000 * seconds / count for role, seconds in spent.items()}
    return Sample(
        objects=count,
        objects_per_second=count / (task.done_at(writes) - began),
        writes_per_object=len(writes) / count,
        median_write_ms=1000 * median(each.answered - each.received for each in writes),
        reconciles_per_object=reconciles and reconciles / count,
        cpu_ms_per_object={role: cpu[role] for role in running.processes},
        plane_cpu_ms_per_object=sum(cpu[role] for role in stage.roles),
        resident_mb=memory,
        redis=redis,
    )


def _redis_use(running: Running) -> RedisUse | None:
    return running.redis.read() if running.redis else None


def turns(names: Sequence[str], rounds: int) -> Iterator[str]:
    """Every second round mirrors the one before, so a steady drift cancels over each pair.

    Trimtab is second, between the two peers that are named first.
    """
    order = [name for name in names if name != TRIMTAB]
    order.insert(1, TRIMTAB)
    for number in range(rounds):
        yield from reversed(order) if number % 2 else order


def interleaved(
    names: Sequence[str], rounds: int, run: Callable[[str], Sample]
) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {name: [] for name in names}
    for name in turns(names, rounds):
        samples[name].append(sample := run(name))
        rate, cpu = sample.objects_per_second, sum(sample.cpu_ms_per_object.values())
        print(f"{name}: {rate:.1f} objects/s, {cpu:.2f} ms of CPU each", file=sys.stderr)
    return samples


def throughput(
    contenders: Mapping[str, Contender], rounds: int, count: int
) -> dict[str, list[Sample]]:
    with new_stage() as stage:
        converge(stage.new_scene(), ceiling, widgets_task(max(count // 4, 1)))  # Warms it up.
        return interleaved(
            list(contenders),
            rounds,
            lambda name: converge(stage.new_scene(), contenders[name], widgets_task(count)),
        )


def latency(contenders: Mapping[str, Contender]) -> dict[str, list[float]]:
    """Seconds from a change to the first write, on an otherwise idle system."""
    samples: dict[str, list[float]] = defaultdict(list)
    with new_stage() as stage, ExitStack() as running:
        scenes = {name: stage.populate(CHANGES_PER_ROUND) for name in contenders if name != CEILING}
        for name, scene in scenes.items():
            running.enter_context(contenders[name](scene))()
            scene.await_statuses(CHANGES_PER_ROUND)
        for value in range(2, 2 + LATENCY_ROUNDS):
            for name, scene in scenes.items():
                samples[name] += [scene.change(f"w{n}", value) for n in range(CHANGES_PER_ROUND)]
    return samples
