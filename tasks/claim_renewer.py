"""Renews this process's claims, and ends the process when a reconcile will not end."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from trimtab.engine.outcome import Outcome
from trimtab.errors import KnownError
from trimtab.logs import log
from trimtab.spec.controller import ControllerSpec
from trimtab.store.claims import UNKNOWN, Claim
from trimtab.store.workqueue import WorkQueue

RENEWALS_PER_LEASE = 5
GRACE_SECONDS = 1.0
"""Past its deadline, a reconcile that calls the API raises. One that does not is stuck."""
BYSTANDER_SECONDS = 3.0


class _Running(NamedTuple):
    spec: ControllerSpec
    thread: int
    stuck_at: float
    report_stuck: Callable[[Outcome], None]


class ClaimRenewer:
    def __init__(self, queue: WorkQueue, lease: float, draining: threading.Event) -> None:
        self._queue = queue
        self._interval = min(lease / RENEWALS_PER_LEASE, 1.0)
        self._draining = draining
        self._running: dict[Claim, _Running] = {}
        self._exit_at: float | None = None

    @contextmanager
    def holding(
        self,
        spec: ControllerSpec,
        claim: Claim,
        deadline: float,
        report_stuck: Callable[[Outcome], None],
    ) -> Iterator[None]:
        self._running[claim] = _Running(
            spec, threading.get_ident(), deadline + GRACE_SECONDS, report_stuck
        )
        try:
            yield
        finally:
            self._running.pop(claim, None)

    def run(self) -> None:
        while True:
            time.sleep(self._interval)
            running = self._running.copy()
            if running:
                # An outage is the delay loop's to report.
                with suppress(KnownError):
                    self._queue.renew(list(running))
            for claim, state in running.items():
                if time.monotonic() > state.stuck_at and claim in self._running:
                    self._running.pop(claim, None)
                    self._abandon(claim, state)
            if self._exit_at and (not self._running or time.monotonic() > self._exit_at):
                self._exit()

    def _abandon(self, claim: Claim, state: _Running) -> None:
        """A thread cannot be killed, so its whole process drains and exits."""
        frame = sys._current_frames().get(state.thread)
        log.error(
            "reconcile is stuck past its deadline; this process will drain and exit",
            controller=claim.controller,
            object=str(claim.key),
            reconcile_id=claim.start.id,
            stack="".join(traceback.format_stack(frame, limit=8)) if frame else "",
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
        for claim, state in self._running.copy().items():
            self._release(state.spec, claim, Outcome("interrupted"))
        os._exit(1)

    def _release(self, spec: ControllerSpec, claim: Claim, outcome: Outcome) -> None:
        claim.revoked, claim.unconfirmed_write = True, UNKNOWN
        with suppress(KnownError):  # The claim will expire instead.
            self._queue.finish(spec, claim, outcome)
