"""Trimtab beside its peers. Contenders take turns, so that drift in the machine hits them alike."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from typing import NamedTuple

from benchmarks.contenders import CEILING, Contender
from benchmarks.stage import Scene, cpu_seconds, is_status_write, new_stage, resident_mb

LATENCY_ROUNDS = 4
CHANGES_PER_ROUND = 50


class Sample(NamedTuple):
    objects_per_second: float
    writes_per_object: float
    reconciles_per_object: float | None
    cpu_ms_per_object: dict[str, float]
    resident_mb: dict[str, float]


def converge(scene: Scene, contender: Contender, count: int) -> Sample:
    """From the controller's first request for Widgets to the last Widget's status."""
    plane = scene.stage.plane.processes
    plane_before = cpu_seconds(plane)
    with contender(scene) as running:
        entries = scene.await_statuses(count)
        cpu = {role: cpu_seconds(each) for role, each in running.processes.items()}
        cpu["control plane"] = cpu_seconds(plane) - plane_before
        reconciles = running.reconciles()
        memory = {role: resident_mb(each[0]) for role, each in running.processes.items()}
        writes = sum(entry.is_write for entry in scene.entries())
    began = min(entry.received for entry in entries if entry.resource == "widgets")
    first_statuses = {e.name: e.answered for e in reversed(entries) if is_status_write(e)}
    return Sample(
        count / (max(first_statuses.values()) - began),
        writes / count,
        reconciles and reconciles / count,
        {role: 1000 * seconds / count for role, seconds in cpu.items()},
        memory,
    )


def throughput(
    contenders: Mapping[str, Contender], rounds: int, count: int
) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {name: [] for name in contenders}
    names = list(contenders)
    with new_stage() as stage:
        converge(
            stage.populate(count // 4), contenders.get(CEILING, contenders[names[0]]), count // 4
        )
        for turn in range(rounds):
            for name in names[turn % len(names) :] + names[: turn % len(names)]:
                samples[name].append(converge(stage.populate(count), contenders[name], count))
                print(
                    f"{name}: {samples[name][-1].objects_per_second:.0f} objects/s", file=sys.stderr
                )
    return samples


def latency(contenders: Mapping[str, Contender]) -> dict[str, list[float]]:
    """Seconds from a change to the first write, on an otherwise idle system."""
    samples: dict[str, list[float]] = defaultdict(list)
    with new_stage() as stage, ExitStack() as running:
        scenes = {name: stage.populate(CHANGES_PER_ROUND) for name in contenders if name != CEILING}
        for name, scene in scenes.items():
            running.enter_context(contenders[name](scene))
            scene.await_statuses(CHANGES_PER_ROUND)
        for value in range(2, 2 + LATENCY_ROUNDS):
            for name, scene in scenes.items():
                samples[name] += [scene.change(f"w{n}", value) for n in range(CHANGES_PER_ROUND)]
    return samples
