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
from trimtab.store.queue import Claim, Then
from trimtab.store.rate import rate_limit
from trimtab.store.wakeups import RECONCILE_TASK

# A Celery message costs more than a quiet pass does, so a task makes several.
BATCH_CLAIMS = 32
BATCH_SECONDS = 5.0
GIVE_WAY_SECONDS = 0.25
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
    began = time.monotonic()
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
        claim = _finish(worker, enabled, claim, outcome, _then(worker, len(results), ended - began))
    return results


def _then(worker: Runtime, claims: int, seconds: float) -> Then:
    if worker.draining.is_set() or claims >= BATCH_CLAIMS or seconds >= BATCH_SECONDS:
        return "stop"
    return "give way" if seconds >= GIVE_WAY_SECONDS else "go on"


def _run(worker: Runtime, enabled: Enabled, claim: Claim) -> Outcome:
    def warn(reason: str, note: str) -> None:
        api = replace(worker.api, gate=rate_limit(worker.store, enabled).wait)
        report(Backend(enabled, api), claim.key, reason, note)

    timeout = enabled.settings.timeout
    overdue = f"the reconcile was stopped after its deadline of {timeout:g} s"
    if claim.isolate:
        with worker.keeper.holding(enabled, claim, float("inf"), lambda: None):
            outcome, ending = isolation.run_alone(worker.identity, claim, timeout)
            if outcome.result == "crash":
                log.error(ending, controller=enabled.name, object=str(claim.key))
                warn("ReconcileCrashed", ending)
            return outcome

    deadline = time.monotonic() + timeout
    with worker.keeper.holding(enabled, claim, deadline, lambda: warn("ReconcileCrashed", overdue)):
        return run(CachedBackend(enabled, worker.api, worker.store, claim, deadline), claim.key)


def _finish(
    worker: Runtime, enabled: Enabled, claim: Claim, outcome: Outcome, then: Then
) -> Claim | None:
    lease_lapses = time.monotonic() + worker.setup.config.lease
    while time.monotonic() < lease_lapses:
        try:
            following = worker.queue.finish(enabled, claim, outcome, then)
        except StoreUnavailable:
            time.sleep(RETRY_SECONDS)
            then = "stop"
        else:
            if outcome.result not in ("success", "gone"):
                worker.ticker.nudge()
            return following
    return None
