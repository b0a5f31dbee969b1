"""Plays a worker: runs one pass in this thread, against the live API."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from trimtab.engine.approval.author import Author
from trimtab.engine.approval.verifier import Approvals
from trimtab.engine.backend import Change
from trimtab.engine.outcome import Outcome
from trimtab.engine.reconcile import run
from trimtab.engine.standalone import Memory, StandaloneBackend
from trimtab.errors import TrimtabError
from trimtab.kube.client import Api, Forward, Request
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.objects import Object
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Authorization, Requeue
from trimtab.testing.watcher import Revision, revision_of
from trimtab.testing.writes import Write, WriteTap


class Pass(NamedTuple):
    """What one reconcile did."""

    writes: list[Write]
    requeue: Requeue | None


class Crash(BaseException):
    """The process dies here: `except Exception` cannot catch it, and no request follows it."""


class _AllApproved(Approvals):
    """No admission hook runs under a Harness, so nothing could be signed."""

    def record_begun(self) -> None:
        pass

    def author_of(self, declared: Authorization[Any], obj: Object, fields: object) -> Author:
        return Author(self._api, None)


class HarnessBackend(StandaloneBackend):
    """Serves one pass, and keeps its writes and its exception for the test to see."""

    def __init__(self, spec: ControllerSpec, tap: WriteTap, memory: Memory) -> None:
        super().__init__(self._keeping_errors(spec), Api(tap.transport, spec.user_agent), memory)
        self.writes: list[Write] = []
        self.revisions: list[Revision] = []
        self.error: BaseException | None = None
        self._on_write = tap.on_write
        self._tap = replace(tap, on_write=self._write)
        self._crashed = False
        self._one_write_at_a_time = threading.Lock()

    def check_claim(self) -> None:
        if self._crashed:
            raise Crash

    def send(self, request: Request, forward: Forward) -> JSON:
        __tracebackhide__ = True
        return self._tap(request, forward)

    @property
    def approvals(self) -> Approvals:
        return _AllApproved(self.spec, self.api)

    def run(self, key: Key) -> Outcome:
        try:
            outcome = run(self, key)
        except Crash:
            self._crashed = True
        if self._crashed:
            outcome = Outcome.crash("the worker was killed")
        if outcome.error and self.error is None:
            self.error = TrimtabError(outcome.error)
        return outcome

    def record(self, change: Change) -> None:
        if change.ours:
            self.revisions.append(revision_of(change.after))

    def _write(self, write: Write, request: Request, forward: Forward) -> JSON:
        def recorded() -> JSON:
            reply = forward()
            self.writes.append(write)
            return reply

        with self._one_write_at_a_time:
            self.check_claim()
            try:
                return self._on_write(write, request, recorded)
            except Crash:
                self._crashed = True
                raise

    def _keeping_errors(self, spec: ControllerSpec) -> ControllerSpec:
        """The engine turns an exception into text, but a debugger wants its frames."""

        def kept(function: Callable[..., Any]) -> Callable[..., Any]:
            def call(*arguments: object) -> object:
                __tracebackhide__ = True
                try:
                    return function(*arguments)
                except Exception as error:
                    self.error = error
                    raise

            return call

        declared = spec.controller
        assert declared.reconciler
        finalizer = declared.finalizer
        declared = replace(
            declared,
            reconciler=kept(declared.reconciler),
            finalizer=finalizer and replace(finalizer, run=kept(finalizer.run)),
            sweeps={name: replace(s, run=kept(s.run)) for name, s in declared.sweeps.items()},
        )
        return replace(spec, controller=declared)
