"""The tasks that beat sends. Each is safe to lose and safe to run twice."""

import functools
from collections.abc import Callable

from celery import Celery

from tasks import runtime
from trimtab.errors import StoreUnavailable
from trimtab.kube.kinds import Key
from trimtab.logs import log
from trimtab.store.maintenance import Maintenance

# A healthy stream reconnects, and so is heard from, at least once per watch timeout.
STALLED_AFTER_TIMEOUTS = 3
NAMED_IN_LOG = 10


def register(app: Celery) -> None:
    for task in (watchdog, report_failing, collect, resync, sweep):
        app.task(name=f"trimtab.{task.__name__}")(_skipped_in_outage(task))


def watchdog() -> None:
    """The backstop for expired claims and lost wake-ups, and the only check on stalled streams."""
    worker = runtime.current()
    worker.queue.tick()
    silence = worker.setup.config.watch_timeout * STALLED_AFTER_TIMEOUTS
    for entry in Maintenance(worker.store).depose_stalled(silence):
        controller, _, kind = entry.partition(" ")
        log.warning(
            "a stream has stalled; electing a watcher anew", controller=controller, kind=kind
        )


def report_failing() -> None:
    worker = runtime.current()
    stuck_after, maintenance = worker.setup.config.stuck_after, Maintenance(worker.store)
    for controller, state in maintenance.fleet_state().controllers.items():
        if count := state.long_failing:
            oldest = maintenance.failing(controller)[: min(count, NAMED_IN_LOG)]
            log.warning(
                f"objects are stuck: no success for over {stuck_after:g} s",
                controller=controller,
                objects=[str(each.key) for each in oldest],
                count=count,
            )


def collect() -> None:
    Maintenance(runtime.current().store).collect()


def resync(controller: str) -> None:
    """Has the watcher list again, which repairs the cache and reconciles all at low priority."""
    Maintenance(runtime.current().store).resync(controller)


def sweep(controller: str, key: str) -> None:
    """A sweep is a key like any other, so it gets a claim, a deadline and backoff."""
    runtime.current().queue.enqueue(controller, Key.parse(key))


def _skipped_in_outage(task: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(task)
    def guarded(*args: str) -> None:
        try:
            task(*args)
        except StoreUnavailable as error:
            log.warning("skipped a periodic task", task=task.__name__, error=str(error))

    return guarded
