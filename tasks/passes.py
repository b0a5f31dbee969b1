"""One pass on a worker: traced, logged, under a renewed claim, and if need be in isolation."""

import time
from dataclasses import replace

from structlog.contextvars import bind_contextvars, reset_contextvars

from tasks import isolation
from tasks.runtime import Runtime
from trimtab.aio.steps import Steps
from trimtab.engine.listers import LiveLister
from trimtab.engine.outcome import Outcome
from trimtab.engine.reconcile import report, steps
from trimtab.logs import log
from trimtab.spec.controller import ControllerSpec
from trimtab.store.backend import RedisBackend
from trimtab.store.claims import Claim
from trimtab.store.ratelimit import rate_limit
from trimtab.tracing import is_tracing, span


def run_pass(worker: Runtime, spec: ControllerSpec, claim: Claim) -> Steps[Outcome]:
    return (_traced if is_tracing() else _logged)(worker, spec, claim)


def warn(worker: Runtime, spec: ControllerSpec, claim: Claim, reason: str, note: str) -> None:
    api = replace(worker.api, gate=rate_limit(worker.store, spec).wait)
    report(LiveLister(spec, api), claim.key, reason, note)


def _traced(worker: Runtime, spec: ControllerSpec, claim: Claim) -> Steps[Outcome]:
    start, name, key = claim.start, spec.name, str(claim.key)
    attributes = {"trimtab.controller": name, "trimtab.object": key, "trimtab.cause": start.cause}
    ready_at = time.time() - start.waited
    with span("queue", "INTERNAL", attributes, parent=start.traceparent, began=ready_at) as wait:
        pass
    with span(f"reconcile {name}", "CONSUMER", attributes, parent=wait.traceparent) as work:
        claim.start = start._replace(traceparent=work.traceparent)
        outcome = yield from _logged(worker, spec, claim)
        ending = {"trimtab.result": outcome.result, "trimtab.reconcile_id": start.id}
        work.conclude(ending, failure=outcome.reason if outcome.failed else "")
    return outcome


def _logged(worker: Runtime, spec: ControllerSpec, claim: Claim) -> Steps[Outcome]:
    start = claim.start
    named = bind_contextvars(controller=spec.name, object=str(claim.key), reconcile_id=start.id)
    try:
        outcome = yield from _contained(worker, spec, claim)
        seconds = round(time.monotonic() - claim.began, 4)
        log.debug("reconciled", cause=start.cause, result=outcome.result, seconds=seconds)
    finally:
        reset_contextvars(**named)
    return outcome


def _contained(worker: Runtime, spec: ControllerSpec, claim: Claim) -> Steps[Outcome]:
    def report_crash(crash: Outcome) -> None:
        warn(worker, spec, claim, crash.reason, crash.error)

    timeout = spec.settings.timeout
    if claim.isolate:
        with worker.renewer.holding(spec, claim, float("inf"), report_crash):
            outcome = isolation.run_alone(worker.store.identity, claim, timeout)
            if outcome.result == "crash":
                log.error(outcome.error)
                report_crash(outcome)
            return outcome

    deadline = time.monotonic() + timeout
    backend = RedisBackend(spec, worker.api, worker.store, claim, deadline)
    with worker.renewer.holding(spec, claim, deadline, report_crash) as running:
        return (yield from running.follow(steps(backend, claim.key)))
