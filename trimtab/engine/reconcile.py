"""One pass over one key, from the read to an outcome that the queue understands."""

import traceback
from collections.abc import Callable

from structlog.contextvars import bind_contextvars, reset_contextvars

from trimtab.aio.steps import Steps, result_of, run_to_end
from trimtab.engine import events
from trimtab.engine.attempts import Attempts, task_of
from trimtab.engine.backend import Backend
from trimtab.engine.events import MAX_REASON_LENGTH
from trimtab.engine.listers import Lister, well_formed
from trimtab.engine.locations import location_of
from trimtab.engine.outcome import FAILURES, Outcome, Result
from trimtab.engine.pass_state import PassState
from trimtab.engine.typo_check import typos_checked
from trimtab.engine.writer import Writer
from trimtab.errors import (
    ApiError,
    ClaimLost,
    Conflict,
    DeadlineExceeded,
    Interrupted,
    KnownError,
    Limited,
    StoreUnavailable,
    TerminalError,
)
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.objects import Object
from trimtab.kube.redaction import redacted, redacting
from trimtab.logs import log
from trimtab.spec.annotations import PAUSED_ANNOTATION, is_marked_paused
from trimtab.spec.declarations import SWEEP_NAMESPACE, Finalizer, Requeue
from trimtab.spec.permissions import remedy

STUCK_CHECK = Key("@watchdog", "stuck")
_NOT_PAUSED = (
    f"the annotation {PAUSED_ANNOTATION} pauses nothing; an administrator can run `trimtab pause`"
)
_LIMITED = Outcome("limited")


def run(backend: Backend, key: Key) -> Outcome:
    """Never raises: whatever the controller's code does becomes an outcome."""
    return run_to_end(steps(backend, key))


def steps(backend: Backend, key: Key) -> Steps[Outcome]:
    """As `run`, for a backend that `can_suspend`."""
    named = bind_contextvars(controller=backend.spec.name, object=str(key))
    try:
        with redacting():
            work = _Pass(backend, key)
            outcome, writer = (yield from work.attempt()), work.writer
            return outcome._replace(
                wrote=writer.wrote, writes=writer.attempts, is_final=work.is_final()
            )
    finally:
        reset_contextvars(**named)


def report(lister: Lister, key: Key, reason: str, note: str) -> None:
    """Put a Warning Event on a key's object, for trouble that its reconcile cannot report."""
    try:
        body = None if key.namespace.startswith("@") else lister.primary(key)
    except KnownError as error:
        log.info("could not record an Event", reason=reason, error=str(error))
        return
    if body:
        events.emit(lister.api, lister.spec.root, body, reason, note, warning=True)


class _Pass:
    def __init__(self, backend: Backend, key: Key) -> None:
        self._backend = backend
        self._controller = backend.spec.controller
        self._key = key
        self._body: JSON | None = None
        self.writer = Writer(backend)

    def attempt(self) -> Steps[Outcome]:
        try:
            outcome = yield from self._dispatch()
            return _LIMITED if self._backend.limited else outcome
        except (Exception, SystemExit) as error:
            if self._backend.limited or isinstance(error, Limited):
                return _LIMITED
            outcome = _failure(error)
            _log(outcome, error)
            if outcome.failed and not isinstance(error, StoreUnavailable):
                outcome = outcome._replace(attempts=self._with_this_attempt())
        if outcome.result == "terminal" and self._body:
            body, reporter = self.writer.latest(self._body), self._backend.spec.root
            events.emit(
                self._backend.api, reporter, body, outcome.reason, outcome.error, warning=True
            )
        return outcome

    def is_final(self) -> bool:
        """Its own writes wake nothing, so a deletion or a new spec needs a pass in any case."""
        if not (self._controller.spec_only and self._body) or self.writer.removed:
            return False
        return self._task(self._body) == self._task(self._latest())

    def _with_this_attempt(self) -> Attempts:
        before, after = (self._backend.digest(self._task(e)) for e in (self._body, self._latest()))
        return Attempts(self._backend.attempts.next_number(before), after)

    def _latest(self) -> JSON | None:
        return self._body and self.writer.latest(self._body)

    def _task(self, body: JSON | None) -> object:
        return task_of(self._controller.primary, body)

    def _dispatch(self) -> Steps[Outcome]:
        self._backend.approvals.record_begun()
        if self._key == STUCK_CHECK:
            return (yield from self._without_object(self._report_stuck))
        if self._key.namespace == SWEEP_NAMESPACE:
            sweep = self._controller.sweeps.get(self._key.name)
            return (yield from self._without_object(sweep.run)) if sweep else Outcome("gone")

        self._body = self._backend.lister.primary(self._key)
        if self._body is None:
            return Outcome("gone")
        if self._backend.is_paused(self._body):
            return Outcome("paused")
        if is_marked_paused(self._body):
            api, reporter = self._backend.api, self._backend.spec.root
            events.emit(api, reporter, self._body, "NotPaused", _NOT_PAUSED, warning=True)
        with typos_checked(self._backend, self._body):
            if self._body["metadata"].get("deletionTimestamp"):
                return (yield from self._finalize(self._body))
            return (yield from self._reconcile(self._controller.primary.from_json(self._body)))

    def _reconcile(self, obj: Object) -> Steps[Outcome]:
        assert self._controller.reconciler
        state = PassState(self._backend, self.writer, obj)
        if (declared := self._controller.authorization) and not declared.manual:
            state.author_of(obj)
        finalizer = self._controller.finalizer
        if finalizer and _needs_writing(finalizer, obj, state):
            obj = _with_finalizers(state, obj, [*finalizer.others(obj.finalizers), finalizer.name])
        return _outcome_of((yield from result_of(self._controller.reconciler(obj, state))))

    def _finalize(self, body: JSON) -> Steps[Outcome]:
        finalizer = self._controller.finalizer
        listed = body["metadata"].get("finalizers", [])
        if not finalizer or finalizer.others(listed) == listed:
            return Outcome("success")
        obj = self._controller.primary.from_json(body)
        state = PassState(self._backend, self.writer, obj)
        returned = yield from result_of(finalizer.run(obj, state))
        if returned is None:
            others = finalizer.others(self.writer.latest(body)["metadata"]["finalizers"])
            _with_finalizers(state, obj, others)
        return _outcome_of(returned)

    def _without_object(self, function: Callable[[PassState], object]) -> Steps[Outcome]:
        state = PassState(self._backend, self.writer, None)
        return _outcome_of((yield from result_of(function(state))))

    def _report_stuck(self, state: PassState) -> None:
        test = self._controller.stuck_test
        backend, primary = self._backend, self._controller.primary
        bodies = backend.lister.select(primary.kind, "", backend.spec.primary_selector)
        stuck = {}
        for obj in well_formed(primary, bodies):
            try:
                why = test(obj) if test else None
            except Exception as error:
                log.error(
                    "the test for being stuck raised",
                    object=str(obj.key),
                    exception=traceback_of(error),
                )
                continue
            if why and not backend.is_paused(obj.stored_json()):
                log.warning("object is stuck", object=str(obj.key), why=why)
                events.emit(
                    backend.api, backend.spec.root, obj.stored_json(), "Stuck", why, warning=True
                )
                stuck[obj.key] = why
        self._backend.note_stuck(stuck)


def _needs_writing(finalizer: Finalizer, obj: Object, state: PassState) -> bool:
    ours = set(obj.finalizers) - set(finalizer.others(obj.finalizers))
    return ours != {finalizer.name} and (finalizer.when is None or finalizer.when(obj, state))


def _with_finalizers(state: PassState, obj: Object, finalizers: list[str]) -> Object:
    before, change = (
        state.writer.latest(obj.stored_json()),
        {"metadata": {"finalizers": finalizers}},
    )
    return obj.from_json(state.convergence.patch(obj.kind, before, change))


def _outcome_of(returned: object) -> Outcome:
    if returned is None:
        return Outcome("success")
    if isinstance(returned, Requeue):
        return Outcome("requeue_after", delay=max(returned.after, 0))
    raise TypeError(f"a reconcile returns None or Requeue, not {type(returned).__name__}")


def _failure(error: BaseException) -> Outcome:
    result: Result = "error"
    reason = type(error).__name__
    match error:
        case Conflict():
            result = "conflict"
        case ApiError():
            reason = error.summary
        case TerminalError():
            result, reason = "terminal", error.reason
        case DeadlineExceeded():
            result = "timeout"
        case ClaimLost():
            result, reason = "interrupted", "LeaseLost"  # As `explain -o json` spells it.
        # A full Redis still hands out keys, so without backoff they would spin.
        case Interrupted() if not isinstance(error, StoreUnavailable):
            result = "interrupted"
    ours = isinstance(error, KnownError)
    # Unlike str(), this survives an exception whose __str__ raises.
    text = str(error) if ours else "".join(traceback.format_exception_only(error)).strip()
    text += remedy(error)
    return Outcome(
        result,
        reason=reason[:MAX_REASON_LENGTH],
        error=redacted(text),
        panicked=not ours,
        location=location_of(error) if result in FAILURES else "",
    )


def _log(outcome: Outcome, error: BaseException) -> None:
    if outcome.panicked:
        log.error("reconcile raised", exception=traceback_of(error))
    elif outcome.result == "conflict":
        log.debug("retrying after a conflict", error=outcome.error)
    elif outcome.result == "terminal":
        log.warning("waiting for a change", reason=outcome.reason, error=outcome.error)
    elif outcome.result == "timeout":
        log.error("reconcile timed out", error=outcome.error, at=outcome.location)
    elif isinstance(error, Interrupted):
        log.warning("reconcile interrupted", error=outcome.error)
    else:
        log.error("reconcile failed", error=outcome.error, at=outcome.location)


def traceback_of(error: BaseException) -> str:
    return redacted("".join(traceback.format_exception(error)).rstrip())
