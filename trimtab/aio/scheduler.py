"""Chooses each job's event loop, so that code which blocks one holds up nobody else for long.

Passes share one loop. A job gets a loop to itself if its caller waits for it anyway, if its
controller has lately blocked a loop, or while the shared one is blocked. Such loops are reused.
"""

import os
import sys
import threading
import time
import traceback
from functools import cache

from trimtab.aio.event_loop import EventLoop
from trimtab.aio.jobs import Job
from trimtab.logs import log

CHECK_SECONDS = 0.25
STALLED_CHECKS = 8
"""In checks and not in seconds, so that a pause of the whole process blames nobody."""
TOLERATED_SECONDS, TOLERATED_SHARE = 1.0, 0.5
"""A controller may block for that share of the time, and for those seconds beyond it."""
APART_SECONDS = 60

_BLOCKED = "another pass blocked the event loop"


class Scheduler:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shared: EventLoop | None = None
        self._sharing: set[Job] = set()
        self._has_jobs = threading.Event()
        self._is_stalled = False
        self._spare: list[EventLoop] = []
        self._forgiven_at: dict[str, float] = {}
        self._apart_until: dict[str, float] = {}

    def start(self, job: Job, *, may_share: bool) -> None:
        with self._lock:
            if may_share and not (self._is_stalled or self._is_apart(job.owner)):
                self._sharing.add(job)
                self._has_jobs.set()
                loop = self._shared or self._start_sharing()
            else:
                loop = self._spare.pop() if self._spare else self._new_loop(is_shared=False)
            job.ended.add_done_callback(lambda _: self._ended(job, loop))
            job.start(loop)

    def _ended(self, job: Job, loop: EventLoop) -> None:
        with self._lock:
            self._sharing.discard(job)
            if not loop.is_shared:
                self._spare.append(loop)

    def _new_loop(self, *, is_shared: bool) -> EventLoop:
        return EventLoop(self._note_blocking, is_shared=is_shared)

    def _start_sharing(self) -> EventLoop:
        loop = self._shared = self._new_loop(is_shared=True)
        threading.Thread(target=self._watch, args=(loop,), name="loop check", daemon=True).start()
        return loop

    def _is_apart(self, owner: str) -> bool:
        return time.monotonic() < self._apart_until.get(owner, 0)

    def _note_blocking(self, job: Job, seconds: float) -> None:
        if self._shared is None or seconds <= 0:
            return
        now = time.monotonic()
        owed_from = max(self._forgiven_at.get(job.owner, 0), now - seconds)
        self._forgiven_at[job.owner] = min(
            owed_from + seconds / TOLERATED_SHARE, now + APART_SECONDS
        )
        if (self._forgiven_at[job.owner] - now) * TOLERATED_SHARE > TOLERATED_SECONDS:
            self._set_apart(job)

    def _set_apart(self, culprit: Job) -> None:
        with self._lock:
            was_apart = self._is_apart(culprit.owner)
            self._apart_until[culprit.owner] = time.monotonic() + APART_SECONDS
            others = [e for e in self._sharing if e.owner == culprit.owner and e is not culprit]
        if not was_apart:
            log.warning(
                "an async function blocks its event loop, so each pass now takes a thread; "
                "move the blocking call into asyncio.to_thread",
                controller=culprit.owner,
            )
        for job in others:  # Or they would take turns until their deadlines.
            job.interrupt(_BLOCKED)

    def _watch(self, loop: EventLoop) -> None:
        seen, checks = -1, 0
        while self._has_jobs.wait():
            time.sleep(CHECK_SECONDS)
            checks, seen = checks + 1 if loop.progress == seen else 0, loop.progress
            if checks == 0:
                loop.call_soon_threadsafe(loop.note_progress)
            with self._lock:
                self._is_stalled = checks >= STALLED_CHECKS
                sharing = [*self._sharing]
                if not (sharing or checks):
                    self._has_jobs.clear()
            if checks == STALLED_CHECKS:
                self._evacuate(loop, sharing)

    def _evacuate(self, loop: EventLoop, sharing: list[Job]) -> None:
        culprit, frame = loop.blocker, sys._current_frames().get(loop.thread.ident or 0)
        log.error(
            "the event loop is blocked, so its other passes start again elsewhere",
            controller=culprit.owner if culprit else "unknown",
            stack="".join(traceback.format_stack(frame, limit=8)) if frame else "",
        )
        if culprit:
            self._set_apart(culprit)
        for job in sharing:
            if job is not culprit:
                job.interrupt(_BLOCKED)


def start(job: Job, *, may_share: bool) -> None:
    with _making:
        scheduler = _scheduler(os.getpid())
    scheduler.start(job, may_share=may_share)


_making = threading.Lock()


@cache
def _scheduler(pid: int) -> Scheduler:
    """By process, since threads do not survive a fork."""
    return Scheduler()
