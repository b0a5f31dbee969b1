"""How a pass ended: what the queue needs to know, and what people will want to."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from trimtab.kube.codec import JSON

Result = Literal[
    "success",
    "gone",
    "paused",
    "requeue_after",
    "conflict",
    "error",
    "timeout",
    "terminal",
    "interrupted",
    "crash",
]
FAILURES = ("error", "timeout", "terminal", "crash")


class Outcome(NamedTuple):
    result: Result
    wrote: bool = False
    delay: float = 0
    reason: str = ""
    """The kind of error. It says nothing of an object's contents, so it need not be sealed."""
    error: str = ""
    panicked: bool = False
    """The error was not one of Trimtab's."""
    writes: Sequence[JSON] = ()
    """Each write that was tried: names and field paths, never values."""

    @property
    def failed(self) -> bool:
        return self.result in FAILURES

    @classmethod
    def crash(cls, error: str) -> "Outcome":
        return cls("crash", reason="ReconcileCrashed", error=error, panicked=True)

    @classmethod
    def overdue(cls, timeout: float) -> "Outcome":
        return cls.crash(f"the reconcile was stopped after its deadline of {timeout:g} s")
