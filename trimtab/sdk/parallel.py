"""Runs a pass's calls side by side, on threads that last: starting one costs more than a write."""

import contextvars
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_PARALLEL = 50
MOST_THREADS = 512
"""For the process. A caller's own thread works too, so a call never waits for one."""


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Calls `function` on every item, then raises the first error, if any."""
    outcomes: list[Future[Result]] = [Future() for _ in items]
    waiting = deque(zip(items, outcomes, strict=True))
    context = contextvars.copy_context()

    def work() -> None:
        while True:
            try:
                item, outcome = waiting.popleft()
            except IndexError:
                return
            try:
                outcome.set_result(context.copy().run(function, item))
            except BaseException as error:
                outcome.set_exception(error)

    for _ in range(min(len(items), MAX_PARALLEL) - 1):
        _threads(os.getpid()).submit(work)
    work()
    wait(outcomes)
    return [outcome.result() for outcome in outcomes]


@cache
def _threads(pid: int) -> ThreadPoolExecutor:
    """By process, since threads do not survive a fork."""
    return ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="parallel")
