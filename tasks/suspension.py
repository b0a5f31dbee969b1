"""Lets a task go on without a thread of Celery's, while its passes await."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, copy_context
from functools import partial
from typing import Generic, TypeVar

from trimtab.aio import pools
from trimtab.aio.jobs import Job
from trimtab.aio.steps import Steps
from trimtab.logs import log

T = TypeVar("T")

MOST_SUSPENDED = 10_000
"""In one process. Further tasks keep their threads, so other workers get the wake-ups."""
CONGESTION_POLL_SECONDS = 0.02


class Suspended(Generic[T]):
    def __init__(self, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix="resumed")
        self._count = 0
        self._changed = threading.Condition()

    def run(self, steps: Steps[T], later: Callable[[T], None]) -> T | None:
        """Their result, or `None` if they are suspended. It is then given to `later`."""
        context = copy_context()
        try:
            job = _advance(context, steps, may_leave=self._count < MOST_SUSPENDED)
        except StopIteration as end:
            result: T = end.value
            return result
        with self._changed:
            self._count += 1
        self._resume_after(job, partial(self._resume, context, steps, later))
        # As a plain pass would, it holds back the next wake-up while requests are piling up.
        while pools.is_congested() and not job.ended.done():
            job.wait(CONGESTION_POLL_SECONDS)
        return None

    def await_all(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._count)

    def _resume_after(self, job: Job, resume: Callable[[], None]) -> None:
        job.ended.add_done_callback(lambda _: self._threads.submit(resume))

    def _resume(self, context: Context, steps: Steps[T], later: Callable[[T], None]) -> None:
        try:
            try:
                job = _advance(context, steps, may_leave=True)
            except StopIteration as end:
                later(end.value)
            else:
                self._resume_after(job, partial(self._resume, context, steps, later))
                return
        except BaseException:
            log.exception("a task failed; its claim will expire")
        with self._changed:
            self._count -= 1
            self._changed.notify_all()


def _advance(context: Context, steps: Steps[T], *, may_leave: bool) -> Job:
    """To a job that needs no thread. One with a loop to itself keeps this thread."""
    while True:
        job = context.run(next, steps)
        if may_leave and job.loop.is_shared:
            return job
        job.wait()
