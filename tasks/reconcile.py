"""The task that a wake-up starts: claim a key, run it, and go on while there is a backlog."""

import threading
import time

from celery import Celery, current_task

from tasks import hot_loops, runtime
from tasks.passes import run_pass, warn
from tasks.runtime import Runtime
from tasks.summaries import (
    LONGEST_SUMMARY,
    SUSPENDED,
    ReconcileFailed,
    Request,
    Summary,
    TaskEvents,
)
from trimtab.aio.steps import Steps
from trimtab.engine.outcome import Outcome
from trimtab.errors import StoreUnavailable
from trimtab.logs import log
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import SWEEP_NAMESPACE
from trimtab.store.claims import Claim
from trimtab.store.wakeups import RECONCILE_TASK
from trimtab.store.workqueue import Then

# A Celery message costs more than a quiet pass does, so a task makes several.
BATCH_CLAIMS = 32
BATCH_SECONDS = 5.0
GIVE_WAY_SECONDS = 0.25
RETRY_SECONDS = 0.1
RESTS_PER_WORK = 4
SHORTEST_REST_SECONDS, LONGEST_REST_SECONDS = 0.1, 2.0


def register(app: Celery) -> None:
    shown = {"throws": (ReconcileFailed,), "resultrepr_maxsize": LONGEST_SUMMARY}
    app.task(name=RECONCILE_TASK, Request=Request, **shown)(reconcile)


def reconcile(controller: str) -> str:
    """Returns, or raises, each key with its result, for Flower to show."""
    worker = runtime.current()
    spec = worker.setup.controllers.get(controller)
    if spec is None or worker.draining.is_set():
        return "left to another worker"
    try:
        claim = worker.queue.claim(spec)
    except StoreUnavailable:
        return "Redis is unavailable"  # The key stays ready, and another wake-up will be sent.
    if claim is None:
        return "nothing to claim"

    events = TaskEvents(current_task)
    summary = worker.suspended.run(_claims(worker, spec, claim), later=events.end)
    if summary is None:
        return SUSPENDED
    if summary.has_failures:
        events.describe(summary)
        raise ReconcileFailed(str(summary))
    return str(summary)


def _claims(worker: Runtime, spec: ControllerSpec, first: Claim) -> Steps[Summary]:
    summary = Summary()
    claim: Claim | None = first
    del first  # Or its objects would stay in memory for the whole batch.
    while claim:
        claimed_at, worked_from = claim.began, (threading.get_ident(), time.thread_time())
        outcome = yield from run_pass(worker, spec, claim)
        while claim.can_follow_up(outcome) and not worker.draining.is_set():
            claim.follow_up(worker.store.seal, outcome)
            outcome = yield from run_pass(worker, spec, claim)
        outcome = _judged(worker, spec, claim, outcome)
        summary.add(claim.key, outcome, time.monotonic() - claimed_at)
        then = _then(worker, summary)
        claim = _finish(worker, spec, claim, outcome, then, _rest(claim, outcome, *worked_from))
    return summary


def _judged(worker: Runtime, spec: ControllerSpec, claim: Claim, outcome: Outcome) -> Outcome:
    was_hot = claim.loop is not None and claim.loop.is_hot
    outcome = hot_loops.judge(worker.store.seal, spec, claim, outcome)
    if outcome.rewrote and not was_hot:
        note = f"every pass changes {outcome.rewrote} again, so passes are slowed down"
        log.warning(note, controller=spec.name, object=str(claim.key))
        warn(worker, spec, claim, "HotLoop", note)
    return outcome


def _then(worker: Runtime, summary: Summary) -> Then:
    seconds = summary.seconds
    if worker.draining.is_set() or len(summary) >= BATCH_CLAIMS or seconds >= BATCH_SECONDS:
        return "stop"
    return "give way" if seconds >= GIVE_WAY_SECONDS else "go on"


def _rest(claim: Claim, outcome: Outcome, thread: int, worked_from: float) -> float:
    """Steady events would run a sweep back to back. One that had nothing to do waits a little."""
    if claim.key.namespace != SWEEP_NAMESPACE or claim.earlier or outcome.wrote:
        return 0
    is_measured = thread == threading.get_ident()  # An async sweep ends on another thread.
    seconds = RESTS_PER_WORK * (time.thread_time() - worked_from) * is_measured
    return min(seconds, LONGEST_REST_SECONDS) if seconds >= SHORTEST_REST_SECONDS else 0


def _finish(
    worker: Runtime, spec: ControllerSpec, claim: Claim, outcome: Outcome, then: Then, rest: float
) -> Claim | None:
    claim.revoked = True  # For any thread or task that the pass has left behind.
    claim_lapses = time.monotonic() + worker.setup.config.lease
    while time.monotonic() < claim_lapses:
        try:
            following = worker.queue.finish(spec, claim, outcome, then, rest)
        except StoreUnavailable:
            time.sleep(RETRY_SECONDS)
            then = "stop"
        else:
            if rest or outcome.follow_up or claim.loop or outcome.result not in ("success", "gone"):
                worker.delays.nudge()
            return following
    return None
