"""Plays a worker: runs one pass in this thread, against the live API."""

import threading
import time
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

from trimtab.engine.approvals import Approvals
from trimtab.engine.author import Author
from trimtab.engine.backend import Backend, Change
from trimtab.engine.declarations import Authorization, Requeue
from trimtab.engine.enabled import Enabled
from trimtab.engine.outcome import Outcome
from trimtab.engine.run import run
from trimtab.errors import TrimtabError
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.kinds import Key
from trimtab.kube.objects import Object
from trimtab.testing.observer import Revision, revision_of
from trimtab.testing.requests import Request
from trimtab.testing.writes import Send, WitnessedApi, Write

Shared = dict[str, tuple[bytes, float]]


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


class Attempt(Backend):
    def __init__(self, enabled: Enabled, api: WitnessedApi, shared: Shared) -> None:
        self.writes: list[Write] = []
        self.revisions: list[Revision] = []
        self.error: BaseException | None = None
        self._shared = shared
        self._witness = api.witness
        self._crashed = False
        self._one_write_at_a_time = threading.Lock()
        ours = replace(api, user_agent=enabled.user_agent, gate=self._gate, witness=self._write)
        super().__init__(self._keeping_errors(enabled), ours)

    @property
    def approvals(self) -> Approvals:
        return _AllApproved(self.enabled, self.api)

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

    def share(self, name: str, value: object, seconds: float) -> None:
        self._gate()
        self._shared[name] = encode(value), time.monotonic() + seconds

    def shared(self, name: str) -> object:
        value, expiry = self._shared.get(name, (b"", 0))
        return decode(value) if time.monotonic() < expiry else None

    def _gate(self) -> None:
        if self._crashed:
            raise Crash

    def _write(self, write: Write, request: Request, send: Send) -> JSON:
        def recorded() -> JSON:
            reply = send()
            self.writes.append(write)
            return reply

        with self._one_write_at_a_time:
            self._gate()
            try:
                return self._witness(write, request, recorded)
            except Crash:
                self._crashed = True
                raise

    def _keeping_errors(self, enabled: Enabled) -> Enabled:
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

        enabled = copy(enabled)
        controller = enabled.controller = copy(enabled.controller)
        assert controller.reconciler
        controller.reconciler = kept(controller.reconciler)
        if finalizer := controller.finalizer:
            controller.finalizer = replace(finalizer, run=kept(finalizer.run))
        controller.sweeps = {n: replace(s, run=kept(s.run)) for n, s in controller.sweeps.items()}
        return enabled
