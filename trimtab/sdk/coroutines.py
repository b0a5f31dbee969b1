"""Turns an author's `async def` into a function that the engine and the webhook server can call."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any

from trimtab.aio import scheduler
from trimtab.aio.jobs import Job
from trimtab.sdk.context import Context
from trimtab.sdk.reader import Reader


def on_event_loop(function: Callable[..., Coroutine[Any, Any, Any]]) -> Callable[..., Any]:
    """`function` takes its `Context` or `Review` last. A worker gets the job, and others wait."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        __tracebackhide__ = True
        reader: Reader = arguments[-1]
        name, api = reader._lister.spec.name, reader._lister.api
        suspends = isinstance(reader, Context) and reader._backend.can_suspend
        job = Job(functools.partial(function, *arguments), name, api.deadline, api.clock)
        scheduler.start(job, may_share=suspends)
        return job if suspends else job.result()

    return call
