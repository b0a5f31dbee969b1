"""The periodic schedule, built from the enabled controllers and the config."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from trimtab.config.setup import Setup
from trimtab.engine.reconcile import STUCK_CHECK
from trimtab.kube.kinds import Key
from trimtab.spec.declarations import SWEEP_NAMESPACE

# Beat keeps no state on disk, so it offers long periods often and Redis remembers whose turn it
# is. Otherwise a beat that restarts every half hour would never send an hourly task.
MAX_POLL_SECONDS = 30.0


class Periodic(NamedTuple):
    task: str
    args: tuple[str, ...]
    every: float

    @property
    def name(self) -> str:
        return " ".join([self.task, *self.args])


def periodic_tasks(setup: Setup) -> Iterator[Periodic]:
    config = setup.config
    yield Periodic("trimtab.watchdog", (), config.watchdog_every)
    yield Periodic("trimtab.report_failing", (), config.stuck_after / 2)
    yield Periodic("trimtab.collect", (), config.collect_every)
    for name, spec in setup.controllers.items():
        yield Periodic("trimtab.resync", (name,), config.resync_every)
        for sweep in spec.controller.sweeps.values():
            key = Key(SWEEP_NAMESPACE, sweep.name)
            if every := sweep.interval(spec.settings):
                yield Periodic("trimtab.sweep", (name, str(key)), every)
        if spec.controller.stuck_test:
            yield Periodic("trimtab.sweep", (name, str(STUCK_CHECK)), config.stuck_after / 2)


def schedule(setup: Setup) -> dict[str, dict[str, Any]]:
    """In the form of Celery's `beat_schedule` setting."""
    return {
        each.name: {
            "task": each.task,
            "args": each.args,
            "schedule": min(each.every, MAX_POLL_SECONDS),
            "options": {
                "expires": max(each.every, MAX_POLL_SECONDS),
                "headers": {"every": each.every},
            },
        }
        for each in periodic_tasks(setup)
    }
