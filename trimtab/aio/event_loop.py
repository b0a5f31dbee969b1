"""An event loop on a thread of its own, which knows the job that each task belongs to."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, TypeVarTuple

from trimtab.aio.jobs import CURRENT, Job
from trimtab.aio.pools import threads
from trimtab.aio.portal import Portal

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

LONG_STEP_SECONDS = 0.01


class EventLoop(asyncio.SelectorEventLoop):
    """`on_blocked(job, seconds)` hears of each step in which a job kept the process idle."""

    def __init__(self, on_blocked: Callable[[Job, float], None], *, is_shared: bool) -> None:
        super().__init__()
        self.is_shared = is_shared
        self.blocker: Job | None = None
        """The job whose code is running, so that no other's can."""
        self.progress = 0
        self._on_blocked = on_blocked
        self.thread = threading.Thread(target=self._run, name="event loop", daemon=True)
        self.thread.start()

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:
        job = CURRENT.get()
        if options.get("context") is not None:
            job = options["context"].get(CURRENT)
        if job is None or job.is_closed or not asyncio.iscoroutine(coro):
            return super().create_task(coro, **options)
        task = super().create_task(Portal(coro, job), **options)
        job.adopt_task(task)
        return task

    def run_in_executor(
        self, executor: Executor | None, func: Callable[[*Ts], T], *args: *Ts
    ) -> asyncio.Future[T]:
        """A thread cannot be cancelled, so its job has to wait for it."""
        future = (executor or threads("waits")).submit(func, *args)
        if job := CURRENT.get():
            job.adopt_thread(future)
        return asyncio.wrap_future(future, loop=self)

    @contextmanager
    def stepping(self, job: Job) -> Iterator[None]:
        outer, self.blocker = self.blocker, job
        began, worked = time.monotonic(), time.process_time()
        try:
            yield
        finally:
            self.blocker = outer
            self.note_progress()
            if (seconds := time.monotonic() - began) > LONG_STEP_SECONDS:
                # A step that waited for the interpreter is not at fault: another thread worked.
                self._on_blocked(job, seconds - (time.process_time() - worked))

    def note_progress(self) -> None:
        self.progress += 1

    def _run(self) -> None:
        asyncio.set_event_loop(self)
        while True:
            # A task that raises one of these also stops its loop.
            with suppress(SystemExit, KeyboardInterrupt):
                self.run_forever()
