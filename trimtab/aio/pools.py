"""The threads on which coroutines' blocking calls run. Each starts when it is first needed."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Literal

Pool = Literal["calls", "waits"]
"""`calls` has our own requests. `waits` has authors' code, which could otherwise starve them."""

THREADS: dict[Pool, int] = {"calls": 32, "waits": 256}


def threads(pool: Pool) -> ThreadPoolExecutor:
    return _threads(pool, os.getpid())


def is_congested() -> bool:
    """Whether so many calls await a thread that more passes would only wait too."""
    return any(threads(pool)._work_queue.qsize() > size for pool, size in THREADS.items())


@cache
def _threads(pool: Pool, pid: int) -> ThreadPoolExecutor:
    """By process, since threads do not survive a fork."""
    return ThreadPoolExecutor(THREADS[pool], thread_name_prefix=pool)
