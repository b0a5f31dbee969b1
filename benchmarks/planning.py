"""How long `trimtab plan` takes, from the start of its process to the end."""

import json
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

import yaml

from benchmarks import widgets
from benchmarks.fleets import start_serving
from benchmarks.stage import NO_RATE_LIMIT, Scene, Stage


class Seconds(NamedTuple):
    new: float
    converged: float


def before_and_after(stage: Stage, count: int, rounds: int) -> Seconds:
    """A converged plan is so short that one run of it is mostly noise."""
    scene = stage.populate(count)
    new = _seconds(scene, count, writes=count * (widgets.PARTS + 1))
    with scene.fleet() as fleet:
        start_serving(fleet, "worker")
        scene.await_statuses(count)
    converged = [_seconds(scene, count, writes=0) for _ in range(rounds)]
    return Seconds(new, statistics.median(converged))


def _seconds(scene: Scene, objects: int, *, writes: int) -> float:
    config = scene.stage.new_directory() / "config.yaml"
    sections = {"widget": {"namespaces": [scene.cluster.namespace]}}
    config.write_text(yaml.safe_dump({**NO_RATE_LIMIT, "controllers": sections}))
    command = [sys.executable, "-m", "trimtab", "plan", "-o", "json", "--load", widgets.__file__]
    command += ["--config", str(config), "--kubeconfig", str(scene.stage.plane.kubeconfig)]
    began = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.monotonic() - began
    plan = json.loads(done.stdout or "{}")
    if (plan.get("objects"), len(plan.get("writes", []))) != (objects, writes):
        raise RuntimeError(f"the plan is not {writes} writes for {objects} objects: {done.stderr}")
    return seconds
