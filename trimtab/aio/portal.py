"""Lets a coroutine make a plain, blocking call without blocking its event loop.

`ctx.apply` and the like are called without `await`. So each step of a task runs in a greenlet. At
such a call the greenlet is set aside, and its task waits while a thread makes the call.
"""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, ParamSpec, Protocol, TypeVar

from greenlet import getcurrent, greenlet

from trimtab.aio.pools import Pool

P = ParamSpec("P")
T = TypeVar("T")


class Host(Protocol):
    """The job that a task belongs to."""

    @property
    def is_interrupted(self) -> bool: ...

    def call(self, pool: Pool, function: Callable[[], T]) -> Future[T]: ...

    def stepping(self) -> AbstractContextManager[None]: ...


class _Step(greenlet):
    host: Host
    task: object


def blocking(function: Callable[P, T], pool: Pool = "calls") -> Callable[P, T]:
    """Marks a function that waits. To its callers it stays what it was."""

    @functools.wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        __tracebackhide__ = True
        step = getcurrent()
        if type(step) is not _Step or step.task is not asyncio.current_task():
            return function(*arguments, **keywords)
        future = step.host.call(pool, functools.partial(function, *arguments, **keywords))
        assert step.parent is not None
        step.parent.switch(future)
        return future.result()

    return call


def blocking_long(function: Callable[P, T]) -> Callable[P, T]:
    """As `blocking`, for a function that waits for an author's code or for another system."""
    return blocking(function, "waits")


class Portal(Coroutine[Any, Any, Any]):
    """Stands between a task and its coroutine."""

    def __init__(self, coroutine: Coroutine[Any, Any, Any], host: Host) -> None:
        self._coroutine = coroutine
        self._host = host
        self._aside: tuple[_Step, Future[Any]] | None = None
        self._owes_cancellation = False
        self._was_interrupted = False

    def send(self, value: Any) -> Any:
        if self._host.is_interrupted and not self._was_interrupted:
            return self.throw(asyncio.CancelledError())
        if self._aside:
            return self._resume(self._aside[0], self._aside[0].switch)
        return self._begin(self._coroutine.send, value)

    def throw(self, error: Any, *_: Any) -> Any:
        self._was_interrupted = self._host.is_interrupted
        if not self._aside:
            return self._begin(self._coroutine.throw, error)
        step, call = self._aside
        if call.cancel() or self._was_interrupted:
            return self._resume(step, step.throw, error)
        # A request cannot be taken back, so its caller learns how it went.
        self._owes_cancellation = True
        return self._resume(step, step.switch) if call.done() else _waiting_for(call)

    def close(self) -> None:
        self._coroutine.close()

    def __await__(self) -> Generator[Any, None, Any]:
        raise TypeError("only a task can run this")

    def __getattr__(self, name: str) -> Any:
        """asyncio and anyio look at a task's frame."""
        return getattr(self._coroutine, name)

    def _begin(self, run: Callable[[Any], Any], value: object) -> Any:
        step = _Step(run)
        step.host, step.task = self._host, asyncio.current_task()
        step.gr_context = getcurrent().gr_context
        return self._resume(step, step.switch, value)

    def _resume(self, step: _Step, switch: Callable[..., Any], *arguments: object) -> Any:
        self._aside, step.parent = None, getcurrent()
        with self._host.stepping():
            yielded = switch(*arguments)
        if not step.dead:
            self._aside = step, yielded
            yielded = _waiting_for(yielded)
        if self._owes_cancellation:
            self._owes_cancellation = False
            task = asyncio.current_task()
            if task and task.cancelling():  # Unless a timeout has ended meanwhile.
                task.uncancel()
                task.cancel()
        return yielded


def _waiting_for(call: Future[Any]) -> object:
    """What a coroutine would yield to its task. Cancelling this leaves the call alone."""
    loop = asyncio.get_running_loop()
    waiter = loop.create_future()

    def wake() -> None:
        if not waiter.done():
            waiter.set_result(None)

    call.add_done_callback(lambda _: loop.call_soon_threadsafe(wake))
    return next(waiter.__await__())
