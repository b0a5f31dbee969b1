"""The tasks that beat sends. Each is safe to lose and safe to run twice.

Each returns what it did, for Flower. That crosses Redis unsealed, so it has only names and counts.
"""

import functools
from collections.abc import Callable

from celery import Celery

from tasks import runtime
from trimtab.engine.reconcile import STUCK_CHECK
from trimtab.errors import StoreUnavailable
from trimtab.kube.kinds import Key
from trimtab.logs import log
from trimtab.store.maintenance import Maintenance

# A healthy stream reconnects, and so is heard from, at least once per watch timeout.
STALLED_AFTER_TIMEOUTS = 3
NAMED_IN_LOG = 10
_COLLECTED = {
    "keys": "keys of past epochs",
    "streams": "retired streams",
    "controllers": "abandoned controllers",
    "series": "idle metric series",
    "histories": "objects' histories",
}


def register(app: Celery) -> None:
    for task in (watchdog, report_failing, collect, resync, sweep):
        app.task(name=f"trimtab.{task.__name__}")(_skipped_in_outage(task))


def watchdog() -> str:
    """The backstop for expired claims and lost wake-ups, and the only check on stalled streams."""
    worker = runtime.current()
    did = []
    if expired := worker.queue.tick().expired:
        did.append(f"recovered expired claims: {len(expired)}")
    silence = worker.setup.config.watch_timeout * STALLED_AFTER_TIMEOUTS
    for entry in Maintenance(worker.store).depose_stalled(silence):
        controller, _, kind = entry.partition(" ")
        log.warning(
            "a stream has stalled; electing a watcher anew", controller=controller, kind=kind
        )
        did.append(f"deposed the watcher of {controller}, whose stream of {kind} had stalled")
    return "; ".join(did) or "found no expired claim and no stalled stream"


def report_failing() -> str:
    worker = runtime.current()
    stuck_after, maintenance = worker.setup.config.stuck_after, Maintenance(worker.store)
    found = []
    for controller, state in sorted(maintenance.fleet_state().controllers.items()):
        if count := state.long_failing:
            oldest = maintenance.failing(controller)[: min(count, NAMED_IN_LOG)]
            log.warning(
                f"objects are stuck: no success for over {stuck_after:g} s",
                controller=controller,
                objects=[str(each.key) for each in oldest],
                count=count,
            )
            found.append(f"{count} of {controller}")
    return f"objects failing for over {stuck_after:g} s: {', '.join(found) or 'none'}"


def collect() -> str:
    counts = Maintenance(runtime.current().store).collect()
    removed = [f"{what}: {counts[name]}" for name, what in _COLLECTED.items() if counts[name]]
    return f"removed {', '.join(removed)}" if removed else "found nothing to remove"


def resync(controller: str) -> str:
    """Has the watcher list again, which repairs the cache and reconciles all at low priority."""
    maintenance = Maintenance(runtime.current().store)
    if controller not in maintenance.fleet_state().controllers:
        return f"skipped {controller}, which no watcher has led yet"
    maintenance.resync(controller)
    return f"asked the watcher of {controller} to list again"


def sweep(controller: str, key: str) -> str:
    """A sweep is a key like any other, so it gets a claim, a deadline and backoff."""
    parsed = Key.parse(key)
    runtime.current().queue.enqueue(controller, parsed)
    what = "the test for stuck objects" if parsed == STUCK_CHECK else f"the sweep {parsed.name}"
    return f"queued {what} of {controller}, as {key}"


def _skipped_in_outage(task: Callable[..., str]) -> Callable[..., str]:
    @functools.wraps(task)
    def guarded(*args: str) -> str:
        try:
            return task(*args)
        except StoreUnavailable as error:
            log.warning("skipped a periodic task", task=task.__name__, error=str(error))
            return "skipped: Redis is unavailable"

    return guarded
