"""Renews this process's claims, and ends the process when a reconcile will not end."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from trimtab.aio.jobs import GRACE_SECONDS, Job
from trimtab.aio.steps import Steps
from trimtab.engine.outcome import Outcome
from trimtab.errors import KnownError
from trimtab.logs import log
from trimtab.sdk.parallel import in_parallel
from trimtab.spec.controller import ControllerSpec
from trimtab.store.claims import UNKNOWN, Claim
from trimtab.store.workqueue import WorkQueue

RENEWALS_PER_LEASE = 5
BYSTANDER_SECONDS = 3.0
CROWD = 64


@dataclass
class Running:
    spec: ControllerSpec
    thread: int
    stuck_at: float
    report_stuck: Callable[[Outcome], None]
    job: Job | None = None
    """While the pass is suspended."""

    def follow(self, steps: Steps[Outcome]) -> Steps[Outcome]:
        try:
            while True:
                self.job = next(steps)
                yield self.job
                # It may have waited for a thread, which is no fault of its own.
                self.stuck_at = max(self.stuck_at, time.monotonic() + GRACE_SECONDS)
                self.thread, self.job = threading.get_ident(), None
        except StopIteration as end:
            outcome: Outcome = end.value
            return outcome

    @property
    def is_stuck(self) -> bool:
        job = self.job
        return job.is_stuck if job else time.monotonic() > self.stuck_at

    def stack(self) -> str:
        if job := self.job:
            return job.stack()
        frame = sys._current_frames().get(self.thread)
        return "".join(traceback.format_stack(frame, limit=8)) if frame else ""


class ClaimRenewer:
    def __init__(self, queue: WorkQueue, lease: float, draining: threading.Event) -> None:
        self._queue = queue
        self._interval = min(lease / RENEWALS_PER_LEASE, 1.0)
        self._draining = draining
        self._running: dict[Claim, Running] = {}
        self._exit_at: float | None = None

    @contextmanager
    def holding(
        self,
        spec: ControllerSpec,
        claim: Claim,
        deadline: float,
        report_stuck: Callable[[Outcome], None],
    ) -> Iterator[Running]:
        running = Running(spec, threading.get_ident(), deadline + GRACE_SECONDS, report_stuck)
        self._running[claim] = running
        try:
            yield running
        finally:
            self._running.pop(claim, None)

    def run(self) -> None:
        while True:
            time.sleep(self._interval)
            running = self._running.copy()
            if running:
                awaiting = {claim for claim, state in running.items() if state.job}
                # An outage is the delay loop's to report.
                with suppress(KnownError):
                    self._queue.renew(list(running), awaiting if len(awaiting) > CROWD else ())
            for claim, state in running.items():
                if state.is_stuck and claim in self._running and not self._must_exit():
                    self._running.pop(claim, None)
                    self._abandon(claim, state)
            if self._must_exit():
                self._exit()

    def _must_exit(self) -> bool:
        return self._exit_at is not None and (not self._running or time.monotonic() > self._exit_at)

    def _abandon(self, claim: Claim, state: Running) -> None:
        """A thread cannot be killed, so its whole process drains and exits."""
        log.error(
            "reconcile is stuck past its deadline; this process will drain and exit",
            controller=claim.controller,
            object=str(claim.key),
            reconcile_id=claim.start.id,
            stack=state.stack(),
        )
        crash = Outcome.overdue(state.spec.settings.timeout)
        reporter = threading.Thread(target=state.report_stuck, args=(crash,), daemon=True)
        reporter.start()
        reporter.join(self._interval)
        self._release(state.spec, claim, crash)
        if self._exit_at is None:
            self._exit_at = time.monotonic() + BYSTANDER_SECONDS
            self._draining.set()
            if self._running:
                os.kill(os.getpid(), signal.SIGTERM)  # Celery stops taking wake-ups.

    def _exit(self) -> None:
        running = self._running.copy()
        # Side by side, so that thousands of async passes share their round trips.
        in_parallel(lambda e: self._release(running[e].spec, e, Outcome("interrupted")), [*running])
        os._exit(1)

    def _release(self, spec: ControllerSpec, claim: Claim, outcome: Outcome) -> None:
        claim.revoked, claim.unconfirmed_write = True, UNKNOWN
        with suppress(KnownError):  # The claim will expire instead.
            self._queue.finish(spec, claim, outcome)
