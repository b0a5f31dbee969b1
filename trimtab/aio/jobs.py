"""One run of an async function. It ends when every task and thread that it started has."""

import asyncio
import sys
import threading
import time
import traceback
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from contextvars import Context, ContextVar, copy_context
from types import TracebackType
from typing import Any, Protocol, TypeVar

from trimtab.aio.pools import Pool, threads
from trimtab.errors import DeadlineExceeded, Interrupted, KnownError

T = TypeVar("T")

GRACE_SECONDS = 1.0
"""Past its deadline, a pass is cancelled, or its next request raises. One that goes on is stuck."""
_GRACE_TURNS = 10

CURRENT: ContextVar["Job | None"] = ContextVar("job", default=None)


class Loop(Protocol):
    thread: threading.Thread
    is_shared: bool
    blocker: "Job | None"

    def call_soon_threadsafe(self, *arguments: Any, **keywords: Any) -> Any: ...

    def stepping(self, job: "Job") -> AbstractContextManager[None]: ...


class Job:
    """`owner` names the controller, and `deadline` is on `clock`."""

    loop: Loop

    def __init__(
        self,
        work: Callable[[], Coroutine[Any, Any, Any]],
        owner: str,
        deadline: float | None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.owner = owner
        self.ended: Future[None] = Future()
        self.is_closed = False
        """Nothing more can be started as a part of it."""
        self.is_interrupted = False
        self._work = [work]
        self._deadline = deadline or float("inf")
        self._clock = clock
        self._lock = threading.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._main: asyncio.Task[Any] | None = None
        self._threads: set[Future[Any]] = set()
        self._last_call: Future[Any] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._turns_overdue = 0
        self._outcome: list[tuple[object] | BaseException] = []

    def start(self, loop: Loop) -> None:
        self.loop, context = loop, copy_context()
        context.run(CURRENT.set, self)
        loop.call_soon_threadsafe(self._begin, context=context)

    def wait(self, seconds: float | None = None) -> None:
        with suppress(TimeoutError):
            self.ended.result(seconds)

    def result(self) -> Any:
        """Waits for the end. It can be asked once, so that an idle connection keeps nothing."""
        __tracebackhide__ = True
        self.wait()
        outcome = self._outcome.pop()
        if isinstance(outcome, tuple):
            return outcome[0]
        raise outcome

    def interrupt(self, why: str) -> None:
        """From any thread. It ends without waiting for its loop, and its code goes no further.

        Only its clean-up for a cancellation still runs, and can start no request.
        """
        with self._lock:
            if self.is_closed:
                return
            self.is_interrupted = True
        self._close(Interrupted(why))
        self.loop.call_soon_threadsafe(self._cancel_tasks, context=Context())

    @property
    def is_stuck(self) -> bool:
        if self.ended.done() or self._clock() < self._deadline + GRACE_SECONDS:
            return False
        # A shared loop may be late through no fault of this job, so its grace is counted in turns.
        waits_for_loop = self.loop.is_shared and self.loop.blocker is not self
        return not waits_for_loop or self.is_closed or self._turns_overdue > _GRACE_TURNS

    def stack(self) -> str:
        """Where it is, for the log."""
        frame = sys._current_frames().get(self.loop.thread.ident or 0)
        if frame and self.loop.blocker is self:
            return "".join(traceback.format_stack(frame, limit=8))
        frames = [(each, each.f_lineno) for task in [*self._tasks] for each in task.get_stack()]
        waiting = "".join(traceback.StackSummary.extract(iter(frames), limit=8).format())
        return waiting or "in a thread that it started"

    def stepping(self) -> AbstractContextManager[None]:
        return self.loop.stepping(self)

    def call(self, pool: Pool, function: Callable[[], T]) -> Future[T]:
        """On a thread. Our own calls go one at a time, as they would if each blocked the loop."""
        future: Future[T] = Future()
        context = copy_context()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(context.run(function))
                except BaseException as error:
                    future.set_exception(error)

        if not self.adopt_thread(future):
            raise Interrupted("the pass has ended")
        if pool == "calls" and self._last_call:
            self._last_call.add_done_callback(lambda _: threads(pool).submit(run))
        else:
            threads(pool).submit(run)
        if pool == "calls":
            self._last_call = future
        return future

    def adopt_task(self, task: asyncio.Task[Any]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)
        if self._main and self._main.done():
            task.cancel()

    def adopt_thread(self, future: Future[Any]) -> bool:
        with self._lock:
            if self.is_closed:
                return False
            self._threads.add(future)
        future.add_done_callback(self._thread_ended)
        return True

    def _begin(self) -> None:
        work, loop = self._work.pop(), asyncio.get_running_loop()
        if self.is_closed:
            return
        self._main = loop.create_task(work())
        if self._deadline < float("inf"):
            self._timer = loop.call_later(self._deadline - self._clock(), self._overdue)

    def _overdue(self) -> None:
        loop = asyncio.get_running_loop()
        if (left := self._deadline - self._clock()) > 0:  # A test's clock stops for a debugger.
            self._timer = loop.call_later(left, self._overdue)
            return
        if self._main and not self._turns_overdue:
            self._main.cancel()
        self._turns_overdue += 1
        if self._turns_overdue <= _GRACE_TURNS:
            self._timer = loop.call_later(GRACE_SECONDS / _GRACE_TURNS, self._overdue)

    def _cancel_tasks(self) -> None:
        for task in [*self._tasks]:
            task.cancel()

    def _task_ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if task is self._main:
            self._cancel_tasks()
        if self._main and not self._tasks:
            main, self._main = self._main, None
            if self._timer:
                self._timer.cancel()
            self._close(_outcome_of(main, is_overdue=self._turns_overdue > 0))

    def _close(self, outcome: tuple[object] | BaseException) -> None:
        with self._lock:
            if self.is_closed:
                return
            self.is_closed, self._last_call = True, None
            self._outcome.append(outcome)
            running = [*self._threads]
        if not running:
            self.ended.set_result(None)
        for future in running:
            future.cancel()  # Unless it has begun.

    def _thread_ended(self, future: Future[Any]) -> None:
        with self._lock:
            self._threads.discard(future)
            was_last = self.is_closed and not self._threads
        if was_last:
            self.ended.set_result(None)


def detached() -> Context:
    """The current context, for what is to outlive the current job."""
    context = copy_context()
    context.run(CURRENT.set, None)
    return context


def _outcome_of(task: asyncio.Task[Any], *, is_overdue: bool) -> tuple[object] | BaseException:
    try:
        return (task.result(),)
    except asyncio.CancelledError as cancelled:
        # As it is, it would pass every `except Exception`, and end the worker's thread.
        error = (
            DeadlineExceeded("the deadline passed during an await")
            if is_overdue
            else RuntimeError("the function was cancelled")
        )
        return error.with_traceback(_authors_part(cancelled.__traceback__))
    except ExceptionGroup as group:
        return _meaning_of(group)
    except BaseException as error:
        return error.with_traceback(_authors_part(error.__traceback__))


def _authors_part(frames: TracebackType | None) -> TracebackType | None:
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    return frames


def _meaning_of(group: ExceptionGroup[Exception]) -> Exception:
    """A `TaskGroup` wraps what its tasks raise, which would hide a `Conflict` from the engine."""
    ours, others = group.split(KnownError)
    first: Exception = group if others or not ours else ours
    while not others and isinstance(first, ExceptionGroup):
        first = first.exceptions[0]
    return first
