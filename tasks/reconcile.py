"""The task that a wake-up starts: claim a key, run it, and go on while there is a backlog."""

import time
from dataclasses import replace

from celery import Celery

from tasks import isolation, runtime
from tasks.runtime import Runtime
from trimtab.engine.backend import Backend
from trimtab.engine.enabled import Enabled
from trimtab.engine.run import Outcome, report, run
from trimtab.errors import StoreUnavailable
from trimtab.logs import log
from trimtab.store.backend import CachedBackend
from trimtab.store.gate import Gate
from trimtab.store.queue import Claim
from trimtab.store.wakeups import RECONCILE_TASK

# After either, the thread goes back to the broker, where other controllers' wake-ups wait.
BATCH_CLAIMS = 32
BATCH_SECONDS = 0.5
RETRY_SECONDS = 0.1


def register(app: Celery) -> None:
    app.task(name=RECONCILE_TASK)(reconcile)


def reconcile(controller: str) -> list[str]:
    """Returns each key with its result, for Flower to show."""
    worker = runtime.current()
    enabled = worker.setup.controllers.get(controller)
    if enabled is None or worker.draining.is_set():
        return []
    try:
        claim = worker.queue.claim(enabled)
    except StoreUnavailable:
        return []  # The key stays ready, and another wake-up will be sent.

    results: list[str] = []
    batch_ends = time.monotonic() + BATCH_SECONDS
    while claim:
        started = time.monotonic()
        outcome = _run(worker, enabled, claim)
        ended = time.monotonic()
        results.append(f"{claim.key} {outcome.result}")
        log.debug(
            "reconciled",
            controller=controller,
            object=str(claim.key),
            result=outcome.result,
            seconds=round(ended - started, 4),
        )
        go_on = len(results) < BATCH_CLAIMS and ended < batch_ends and not worker.draining.is_set()
        claim = _finish(worker, claim, outcome, enabled if go_on else None)
    return results


def _run(worker: Runtime, enabled: Enabled, claim: Claim) -> Outcome:
    def warn(reason: str, note: str) -> None:
        api = replace(worker.api, gate=Gate(worker.store, enabled, claim))
        report(Backend(enabled, api), claim.key, reason, note)

    timeout = enabled.settings.timeout
    overdue = f"the reconcile was stopped after its deadline of {timeout:g} s"
    if claim.isolate:
        with worker.keeper.holding(claim, float("inf"), lambda: None):
            outcome, ending = isolation.run_alone(worker.identity, claim, timeout)
            if outcome.result == "crash":
                log.error(ending, controller=enabled.name, object=str(claim.key))
                warn("ReconcileCrashed", ending)
            return outcome

    deadline = time.monotonic() + timeout
    with worker.keeper.holding(claim, deadline, lambda: warn("ReconcileCrashed", overdue)):
        return run(CachedBackend(enabled, worker.api, worker.store, claim, deadline), claim.key)


def _finish(worker: Runtime, claim: Claim, outcome: Outcome, then: Enabled | None) -> Claim | None:
    lease_lapses = time.monotonic() + worker.setup.config.lease
    while time.monotonic() < lease_lapses:
        try:
            following = worker.queue.finish(claim, outcome, then=then)
        except StoreUnavailable:
            time.sleep(RETRY_SECONDS)
            then = None
        else:
            if outcome.result not in ("success", "gone"):
                worker.ticker.nudge()
            return following
    return None
