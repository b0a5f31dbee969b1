"""The task that a wake-up starts: claim a key, run it, and go on while there is a backlog."""

import time
from contextlib import suppress
from dataclasses import replace

from celery import Celery, current_task
from kombu.exceptions import OperationalError
from redis import RedisError
from structlog.contextvars import bind_contextvars, reset_contextvars

from tasks import isolation, runtime
from tasks.runtime import Runtime
from trimtab.engine.listers import LiveLister
from trimtab.engine.outcome import Outcome
from trimtab.engine.reconcile import report, run
from trimtab.errors import StoreUnavailable
from trimtab.kube.kinds import Key
from trimtab.logs import log
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import SWEEP_NAMESPACE
from trimtab.store.backend import RedisBackend
from trimtab.store.claims import Claim
from trimtab.store.ratelimit import rate_limit
from trimtab.store.wakeups import RECONCILE_TASK
from trimtab.store.workqueue import Then
from trimtab.tracing import is_tracing, span

# A Celery message costs more than a quiet pass does, so a task makes several.
BATCH_CLAIMS = 32
BATCH_SECONDS = 5.0
GIVE_WAY_SECONDS = 0.25
RETRY_SECONDS = 0.1
RESTS_PER_WORK = 4
SHORTEST_REST_SECONDS, LONGEST_REST_SECONDS = 0.1, 2.0
LONGEST_SUMMARY = BATCH_CLAIMS * 500


class ReconcileFailed(Exception):
    """Makes Flower show a task as failed. The queue has already dealt with the failure."""


def register(app: Celery) -> None:
    shown = {"throws": (ReconcileFailed,), "resultrepr_maxsize": LONGEST_SUMMARY}
    app.task(name=RECONCILE_TASK, **shown)(reconcile)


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

    failed: list[str] = []
    passed: list[str] = []
    began = time.monotonic()
    while claim:
        claimed_at, worked_from = claim.began, time.thread_time()
        outcome = _observed_run(worker, spec, claim)
        while claim.can_follow_up(outcome) and not worker.draining.is_set():
            claim.follow_up(worker.store.seal, outcome)
            outcome = _observed_run(worker, spec, claim)
        seconds = time.monotonic() - claimed_at
        (failed if outcome.failed else passed).append(_summary(claim.key, outcome, seconds))
        then = _then(worker, len(failed) + len(passed), time.monotonic() - began)
        claim = _finish(worker, spec, claim, outcome, then, _rest(claim, outcome, worked_from))
    if failed:
        summary = "; ".join([*failed, *passed])
        _show_beside_failure(summary, time.monotonic() - began)
        raise ReconcileFailed(summary)
    return "; ".join(passed) or "nothing to claim"


def _show_beside_failure(summary: str, seconds: float) -> None:
    """Flower searches results but not exceptions, and a failure's own event has no runtime."""
    with suppress(OperationalError, RedisError, OSError):
        current_task.send_event("task-summary", retry=False, result=summary, runtime=seconds)


def _summary(key: Key, outcome: Outcome, seconds: float) -> str:
    """Task events cross Redis unsealed, so an error's text is left to `trimtab explain`."""
    reason = f" ({outcome.reason})" if outcome.failed else ""
    return f"{key}: {outcome.result}{reason} in {seconds * 1000:.0f} ms"


def _then(worker: Runtime, claims: int, seconds: float) -> Then:
    if worker.draining.is_set() or claims >= BATCH_CLAIMS or seconds >= BATCH_SECONDS:
        return "stop"
    return "give way" if seconds >= GIVE_WAY_SECONDS else "go on"


def _rest(claim: Claim, outcome: Outcome, worked_from: float) -> float:
    """Steady events would run a sweep back to back. One that had nothing to do waits a little."""
    if claim.key.namespace != SWEEP_NAMESPACE or claim.earlier or outcome.wrote:
        return 0
    seconds = RESTS_PER_WORK * (time.thread_time() - worked_from)
    return min(seconds, LONGEST_REST_SECONDS) if seconds >= SHORTEST_REST_SECONDS else 0


def _observed_run(worker: Runtime, spec: ControllerSpec, claim: Claim) -> Outcome:
    return (_traced_run if is_tracing() else _run)(worker, spec, claim)


def _traced_run(worker: Runtime, spec: ControllerSpec, claim: Claim) -> Outcome:
    start, name, key = claim.start, spec.name, str(claim.key)
    attributes = {"trimtab.controller": name, "trimtab.object": key, "trimtab.cause": start.cause}
    ready_at = time.time() - start.waited
    with span("queue", "INTERNAL", attributes, parent=start.traceparent, began=ready_at) as wait:
        pass
    with span(f"reconcile {name}", "CONSUMER", attributes, parent=wait.traceparent) as work:
        claim.start = start._replace(traceparent=work.traceparent)
        outcome = _run(worker, spec, claim)
        ending = {"trimtab.result": outcome.result, "trimtab.reconcile_id": start.id}
        work.conclude(ending, failure=outcome.reason if outcome.failed else "")
    return outcome


def _run(worker: Runtime, spec: ControllerSpec, claim: Claim) -> Outcome:
    start = claim.start
    named = bind_contextvars(controller=spec.name, object=str(claim.key), reconcile_id=start.id)
    try:
        outcome = _contained_run(worker, spec, claim)
        seconds = round(time.monotonic() - claim.began, 4)
        log.debug("reconciled", cause=start.cause, result=outcome.result, seconds=seconds)
    finally:
        reset_contextvars(**named)
    return outcome


def _contained_run(worker: Runtime, spec: ControllerSpec, claim: Claim) -> Outcome:
    def warn(crash: Outcome) -> None:
        api = replace(worker.api, gate=rate_limit(worker.store, spec).wait)
        report(LiveLister(spec, api), claim.key, crash.reason, crash.error)

    timeout = spec.settings.timeout
    if claim.isolate:
        with worker.renewer.holding(spec, claim, float("inf"), warn):
            outcome = isolation.run_alone(worker.store.identity, claim, timeout)
            if outcome.result == "crash":
                log.error(outcome.error)
                warn(outcome)
            return outcome

    deadline = time.monotonic() + timeout
    with worker.renewer.holding(spec, claim, deadline, warn):
        return run(RedisBackend(spec, worker.api, worker.store, claim, deadline), claim.key)


def _finish(
    worker: Runtime, spec: ControllerSpec, claim: Claim, outcome: Outcome, then: Then, rest: float
) -> Claim | None:
    claim_lapses = time.monotonic() + worker.setup.config.lease
    while time.monotonic() < claim_lapses:
        try:
            following = worker.queue.finish(spec, claim, outcome, then, rest)
        except StoreUnavailable:
            time.sleep(RETRY_SECONDS)
            then = "stop"
        else:
            if rest or outcome.wrote or outcome.result not in ("success", "gone"):
                worker.delays.nudge()
            return following
    return None
