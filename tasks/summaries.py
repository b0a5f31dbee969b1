"""What Flower shows of a reconcile task. It crosses Redis unsealed, so it has no error's text."""

import time
from contextlib import suppress

from celery import Task
from celery.worker import request
from kombu.exceptions import OperationalError
from redis import RedisError

from trimtab.engine.outcome import Outcome
from trimtab.kube.kinds import Key

LONGEST_SUMMARY = 24_000
SUSPENDED = "suspended"


class ReconcileFailed(Exception):
    """Makes Flower show a task as failed. The queue has already dealt with the failure."""


class Request(request.Request):  # type: ignore[misc]
    """Says nothing when a task is only suspended, so that Flower shows it as running.

    Raising Celery's `Ignore` would do that too, for a third of the worker's CPU.
    """

    def send_event(self, type: str, **fields: object) -> None:
        if fields.get("result") != repr(SUSPENDED):
            super().send_event(type, **fields)


class Summary:
    """Each key that a task ran, with its result. Failures come first."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._failed: list[str] = []
        self._passed: list[str] = []

    def add(self, key: Key, outcome: Outcome, seconds: float) -> None:
        line = f"{key}: {outcome.result}"
        if outcome.failed:
            line += f" ({outcome.reason})"
        line += f" in {seconds * 1000:.0f} ms"
        if outcome.location:
            line += f", at {outcome.location}"
        (self._failed if outcome.failed else self._passed).append(line)

    @property
    def has_failures(self) -> bool:
        return bool(self._failed)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def __len__(self) -> int:
        return len(self._failed) + len(self._passed)

    def __str__(self) -> str:
        return "; ".join([*self._failed, *self._passed])


class TaskEvents:
    """Speaks for the task that is running now, also after Celery has let go of it."""

    def __init__(self, task: Task) -> None:
        self._events = task.app.events
        self._id, self._hostname = task.request.id, task.request.hostname

    def describe(self, failed: Summary) -> None:
        """Flower searches results but not exceptions, and a failure's own event has no runtime."""
        self._send("task-summary", result=str(failed), runtime=failed.seconds)

    def end(self, summary: Summary) -> None:
        """In Celery's place."""
        if summary.has_failures:
            self.describe(summary)
            self._send("task-failed", exception=repr(ReconcileFailed(str(summary))), traceback="")
        else:
            self._send("task-succeeded", result=repr(str(summary)), runtime=summary.seconds)

    def _send(self, event: str, **fields: object) -> None:
        with (
            suppress(OperationalError, RedisError, OSError),
            self._events.default_dispatcher(hostname=self._hostname) as dispatcher,
        ):
            dispatcher.send(event, uuid=self._id, retry=False, **fields)
