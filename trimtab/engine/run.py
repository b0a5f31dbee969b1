"""One pass over one key, from the read to an outcome that the queue understands."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import structlog

from trimtab.engine import events
from trimtab.engine.backend import Backend
from trimtab.engine.context import Context
from trimtab.engine.declarations import Requeue
from trimtab.engine.writer import Writer
from trimtab.errors import (
    Conflict,
    DeadlineExceeded,
    Interrupted,
    StoreUnavailable,
    TerminalError,
    TrimtabError,
)
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.objects import Object
from trimtab.logs import log

Result = Literal[
    "success",
    "gone",
    "requeue_after",
    "conflict",
    "error",
    "timeout",
    "terminal",
    "interrupted",
    "crash",
]

# Neither can be mistaken for an object's key: no namespace holds an "@".
SWEEP_NAMESPACE = "@sweep"
STUCK_CHECK = Key("@watchdog", "stuck")


class Outcome(NamedTuple):
    result: Result
    wrote: bool = False
    delay: float = 0


def run(backend: Backend, key: Key) -> Outcome:
    """Never raises: whatever the controller's code does becomes an outcome."""
    with structlog.contextvars.bound_contextvars(controller=backend.enabled.name, object=str(key)):
        work = _Pass(backend, key)
        outcome = work.attempt()
        return outcome._replace(wrote=work.writer.wrote)


def report(backend: Backend, key: Key, reason: str, note: str) -> None:
    """Put a Warning Event on a key's object, for trouble that its reconcile cannot report."""
    try:
        body = None if key.namespace.startswith("@") else backend.primary(key)
    except TrimtabError as error:
        log.info("could not record an Event", reason=reason, error=str(error))
        return
    if body:
        events.emit(backend.api, backend.enabled.family, body, reason, note, warning=True)


class _Pass:
    def __init__(self, backend: Backend, key: Key) -> None:
        self._backend = backend
        self._controller = backend.enabled.controller
        self._key = key
        self._body: JSON | None = None
        self.writer = Writer(backend)

    def attempt(self) -> Outcome:
        try:
            return self._dispatch()
        except Conflict as error:
            log.debug("retrying after a conflict", error=str(error))
            return Outcome("conflict")
        except TerminalError as error:
            log.warning("waiting for a change", reason=error.reason, error=str(error))
            if self._body:
                body, reporter = self.writer.latest(self._body), self._backend.enabled.family
                events.emit(
                    self._backend.api, reporter, body, error.reason, str(error), warning=True
                )
            return Outcome("terminal")
        except DeadlineExceeded as error:
            log.error("reconcile timed out", error=str(error))
            return Outcome("timeout")
        except Interrupted as error:
            log.warning("reconcile interrupted", error=str(error))
            # A full Redis still hands out keys, so without backoff they would spin.
            return Outcome("error" if isinstance(error, StoreUnavailable) else "interrupted")
        except TrimtabError as error:
            log.error("reconcile failed", error=str(error))
        except (Exception, SystemExit):
            log.exception("reconcile raised")
        return Outcome("error")

    def _dispatch(self) -> Outcome:
        if self._key == STUCK_CHECK:
            return self._without_object(self._report_stuck)
        if self._key.namespace == SWEEP_NAMESPACE:
            sweep = self._controller.sweeps.get(self._key.name)
            return self._without_object(sweep.run) if sweep else Outcome("gone")

        self._body = self._backend.primary(self._key)
        if self._body is None:
            return Outcome("gone")
        if self._body["metadata"].get("deletionTimestamp"):
            return self._finalize(self._body)
        return self._reconcile(self._controller.primary.from_json(self._body))

    def _reconcile(self, obj: Object) -> Outcome:
        assert self._controller.reconciler
        ctx = Context(self._backend, self.writer, obj)
        finalizer = self._controller.finalizer
        if finalizer and finalizer.name not in obj.finalizers:
            obj = ctx.patch(obj, {"metadata": {"finalizers": [*obj.finalizers, finalizer.name]}})
        return _outcome_of(self._controller.reconciler(obj, ctx))

    def _finalize(self, body: JSON) -> Outcome:
        finalizer = self._controller.finalizer
        if not finalizer or finalizer.name not in body["metadata"].get("finalizers", []):
            return Outcome("success")
        obj = self._controller.primary.from_json(body)
        ctx = Context(self._backend, self.writer, obj)
        returned = finalizer.run(obj, ctx)
        if returned is None:
            listed = self.writer.latest(body)["metadata"]["finalizers"]
            others = [name for name in listed if name != finalizer.name]
            ctx.patch(obj, {"metadata": {"finalizers": others}})
        return _outcome_of(returned)

    def _without_object(self, function: Callable[[Context], None]) -> Outcome:
        function(Context(self._backend, self.writer, None))
        return Outcome("success")

    def _report_stuck(self, ctx: Context) -> None:
        test = self._controller.stuck_test
        selector = str(self._backend.enabled.primary_selector)
        for obj in ctx.list(self._controller.primary, selector):
            try:
                why = test(obj) if test else None
            except Exception:
                log.exception("the test for being stuck raised", object=str(obj.key))
                continue
            if why:
                log.warning("object is stuck", object=str(obj.key), why=why)
                ctx.event(obj, "Stuck", why, warning=True)


def _outcome_of(returned: object) -> Outcome:
    if returned is None:
        return Outcome("success")
    if isinstance(returned, Requeue):
        return Outcome("requeue_after", delay=max(returned.after, 0))
    raise TypeError(f"a reconcile returns None or Requeue, not {type(returned).__name__}")
