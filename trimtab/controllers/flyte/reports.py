"""What a plugin says of its task."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from flyteidl2.core.catalog_pb2 import CACHE_DISABLED, CatalogCacheStatus
from flyteidl2.core.execution_pb2 import LogContext, TaskLog

from trimtab.controllers.flyte.models import ErrorState

USER, SYSTEM = "USER", "SYSTEM"
OOM = "OOMKilled"
MAX_MESSAGE_LENGTH = 8000
"""In characters, so that even the widest fit the 32 KiB of a condition's message."""


class Phase(StrEnum):
    """How far a task has come. The values are those of the action's `pluginPhase`."""

    QUEUED = "PhaseQueued"
    WAITING_FOR_RESOURCES = "PhaseWaitingForResources"
    WAITING_FOR_CACHE = "PhaseWaitingForCache"
    INITIALIZING = "PhaseInitializing"
    RUNNING = "PhaseRunning"
    SUCCESS = "PhaseSuccess"
    RETRYABLE_FAILURE = "PhaseRetryableFailure"
    PERMANENT_FAILURE = "PhasePermanentFailure"
    ABORTED = "PhaseAborted"


class Note(NamedTuple):
    """Something that happened to the child, for Flyte's console to show."""

    message: str
    at: datetime


@dataclass(frozen=True)
class Report:
    """What a plugin returns from a step."""

    phase: Phase
    message: str = ""
    error: ErrorState | None = None
    version: int = 0
    """Of the attempt's first event in this phase. Later ones count up from it."""
    finished_at: datetime | None = None
    """Where it is known. The task's timeout is judged by it."""
    look_again_in: float | None = None
    """Seconds, if `requeueDuration` would be too late."""
    notes: Sequence[Note] = ()
    """Only those that are new."""
    log_context: LogContext | None = None
    log_links: Sequence[TaskLog] = ()
    cache_status: CatalogCacheStatus = CACHE_DISABLED
    timed_out: bool = False
    cut_short: bool = False
    """The attempt has ended while its child may still be at work."""

    @classmethod
    def failure(
        cls, code: str, message: str, *, kind: str = USER, retryable: bool = True
    ) -> "Report":
        """A retryable failure uses up an attempt, unless it is the `SYSTEM`'s fault."""
        phase = Phase.RETRYABLE_FAILURE if retryable else Phase.PERMANENT_FAILURE
        message = abridged(message)
        return cls(phase, message, ErrorState(code=abridged(code), kind=kind, message=message))

    @property
    def has_ended(self) -> bool:
        """Whether the attempt has succeeded or failed."""
        return self.phase is Phase.SUCCESS or self.error is not None

    @property
    def blames_system(self) -> bool:
        """Whether it is a retryable failure that is not the task's fault."""
        retryable = self.phase is Phase.RETRYABLE_FAILURE
        return retryable and self.error is not None and self.error.kind == SYSTEM


def abridged(text: str) -> str:
    """Keeps both ends: a traceback has its point last."""
    if len(text) <= MAX_MESSAGE_LENGTH:
        return text
    half = MAX_MESSAGE_LENGTH // 2 - 3
    return f"{text[:half]}\n...\n{text[-half:]}"
