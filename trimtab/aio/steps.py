"""Plain code that can let go of its thread while a job runs: a generator that yields the job."""

from collections.abc import Generator
from typing import TypeVar

from trimtab.aio.jobs import Job

T = TypeVar("T")

Steps = Generator[Job, None, T]
"""Resume it once the job has ended, on any thread but in the same `contextvars.Context`."""


def result_of(returned: object) -> Steps[object]:
    """Of an author's function, which gives a job if it is async and its pass can be suspended."""
    if isinstance(returned, Job):
        yield returned
        return returned.result()
    return returned


def run_to_end(steps: Steps[T]) -> T:
    try:
        while True:
            next(steps).wait()
    except StopIteration as end:
        result: T = end.value
        return result
