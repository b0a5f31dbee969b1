"""Runs an author's `async def` to its end, on an event loop that lasts one pass."""

import asyncio
import functools
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from trimtab.errors import DeadlineExceeded, KnownError
from trimtab.sdk.reader import Reader

T = TypeVar("T")


def on_event_loop(function: Callable[..., Awaitable[T]]) -> Callable[..., T]:
    """`function` takes its `Context` or `Review` last."""

    @functools.wraps(function)
    def call(*arguments: Any) -> T:
        reader: Reader = arguments[-1]
        try:
            return asyncio.run(_before(reader._lister.api.deadline, function(*arguments)))
        except asyncio.CancelledError as error:
            # As it is, it would pass every `except Exception`, and end the worker's thread.
            raise RuntimeError(f"{function.__name__} was cancelled") from error
        except ExceptionGroup as group:
            raise _meaning_of(group) from group.__cause__

    return call


async def _before(deadline: float | None, work: Awaitable[T]) -> T:
    limit = asyncio.timeout(None if deadline is None else deadline - time.monotonic())
    try:
        async with limit:
            return await work
    except TimeoutError:
        if limit.expired():
            raise DeadlineExceeded("the deadline passed during an await") from None
        raise


def _meaning_of(group: ExceptionGroup[Exception]) -> Exception:
    """A `TaskGroup` wraps what its tasks raise, which would hide a `Conflict` from the engine."""
    ours, others = group.split(KnownError)
    first: Exception = group if others or not ours else ours
    while not others and isinstance(first, ExceptionGroup):
        first = first.exceptions[0]
    return first
