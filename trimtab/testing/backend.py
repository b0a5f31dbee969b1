"""Plays a worker: runs one pass in this thread, against the live API."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from trimtab.engine.approval.author import Author
from trimtab.engine.approval.verifier import Approvals
from trimtab.engine.backend import Backend, Change
from trimtab.engine.limits import LocalLimits
from trimtab.engine.listers import Lister
from trimtab.engine.outcome import Outcome
from trimtab.engine.reconcile import run
from trimtab.engine.remote import RemoteBackend
from trimtab.engine.standalone import Memory, StandaloneBackend
from trimtab.errors import ApiError, DeadlineExceeded, Fault, Invalid, NotFound, TrimtabError
from trimtab.kube.client import Forward, Request
from trimtab.kube.codec import JSON, encode
from trimtab.kube.kinds import Key
from trimtab.kube.objects import Object
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Authorization, Requeue
from trimtab.spec.permissions import remedy
from trimtab.spec.remote import RemoteCluster
from trimtab.store.shared import MAX_SHARED_BYTES
from trimtab.testing.accounts import Accounts
from trimtab.testing.deadlines import Deadline
from trimtab.testing.lister import AsCachedLister
from trimtab.testing.requests import target_of
from trimtab.testing.writes import Write, WriteTap


class Pass(NamedTuple):
    """What one reconcile did."""

    writes: list[Write]
    requeue: Requeue | None


class Worker(NamedTuple):
    """What outlasts a pass."""

    accounts: Accounts
    tap: WriteTap
    memory: Memory
    limits: LocalLimits
    has_admission: bool


class Crash(BaseException):
    """The process dies here: `except Exception` cannot catch it, and no request follows it."""


class _AllApproved(Approvals):
    """Without admission, nothing could be signed."""

    def record_begun(self) -> None:
        pass

    def author_of(self, declared: Authorization[Any], obj: Object, fields: object) -> Author:
        return Author(self._api, None)

    def signature_for(self, *_: object) -> None:
        pass


class HarnessBackend(StandaloneBackend):
    """Serves one pass, and keeps its writes and its exception for the test to see."""

    def __init__(self, spec: ControllerSpec, worker: Worker) -> None:
        tap, self._deadline = worker.tap, Deadline(spec.settings.timeout)
        self._untapped = replace(
            worker.accounts.of("worker", spec.name),
            user_agent=spec.user_agent,
            deadline=self._deadline.at,
            clock=self._deadline.clock,
        )
        super().__init__(self._keeping_errors(spec), self._untapped, worker.memory, worker.limits)
        self._has_admission = worker.has_admission
        self._refused: dict[BaseException, Request] = {}
        self.writes: list[Write] = []
        self.changes: list[Change] = []
        self.error: BaseException | None = None
        self._on_write = tap.on_write
        self._tap = replace(tap, on_write=self._write)
        self._crashed = False
        self._one_write_at_a_time = threading.Lock()

    def remote(self, cluster: RemoteCluster) -> Backend:
        return _TappedRemote(self, cluster)

    def check_claim(self) -> None:
        if self._crashed:
            raise Crash

    def send(self, request: Request, forward: Forward) -> JSON:
        __tracebackhide__ = True
        try:
            return self._tap(request, forward)
        except ApiError as error:
            self._refused[error] = request
            raise

    @property
    def lister(self) -> Lister:
        return AsCachedLister(self.spec, self.api)

    @property
    def approvals(self) -> Approvals:
        """What they write is Trimtab's own, and none of the test's business."""
        return (Approvals if self._has_admission else _AllApproved)(self.spec, self._untapped)

    def run(self, key: Key) -> Outcome:
        try:
            outcome = run(self, key)
        except Crash:
            self._crashed = True
        if self._crashed:
            outcome = Outcome.crash("the worker was killed")
        elif self.limited:  # Even if the controller has caught it.
            self.error = self.limited
        elif self._deadline.has_passed and not outcome.error:
            # A worker would allow it a few more seconds, and then end its own process.
            late = f"the reconcile took longer than its timeout of {self.spec.settings.timeout:g} s"
            self.error = DeadlineExceeded(late)
            outcome = outcome._replace(result="timeout", error=late)
        if outcome.error and self.error is None:
            self.error = TrimtabError(outcome.error)
        if self.error in self._refused:
            self._add_remedy(self.error)
        return outcome

    def _add_remedy(self, error: BaseException) -> None:
        """Only now, so that the controller has seen the message that it would see in a fleet."""
        if remedy(error) and (target := target_of(self._refused[error])):
            kind = ""
            with suppress(NotFound):
                kind = self._tap.kind_of(target).name
            error.args = (f"{error}{remedy(error, kind)}",)

    def _allows(self, action: str) -> bool:
        if self._deadline.has_passed:
            raise DeadlineExceeded("the deadline passed before a call outside Kubernetes")
        return True

    def _keep_shared(self, name: str, value: object, seconds: float) -> None:
        if len(encode(value)) > MAX_SHARED_BYTES:
            raise Invalid([Fault("value", "a shared value is at most 1 MiB of JSON")])
        super()._keep_shared(name, value, seconds)

    def record(self, change: Change) -> None:
        if change.ours:
            self.changes.append(change)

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


class _TappedRemote(RemoteBackend):
    """Its writes are listed among the pass's. No fault is aimed at them."""

    def __init__(self, local: HarnessBackend, cluster: RemoteCluster) -> None:
        super().__init__(local, cluster)
        self._writes = local.writes
        self._tap = WriteTap(self.api.transport, self._write)

    def send(self, request: Request, forward: Forward) -> JSON:
        return self._tap(request, partial(super().send, request, forward))

    def _write(self, write: Write, request: Request, forward: Forward) -> JSON:
        reply = forward()
        self._writes.append(write)
        return reply
