"""How a pass ended: what the queue needs to know, and what people will want to."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from trimtab.engine.attempts import Attempts
from trimtab.kube.codec import JSON

Result = Literal[
    "success",
    "gone",
    "paused",
    "requeue_after",
    "limited",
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
    is_final: bool = False
    """No pass needs to see what this one wrote."""
    location: str = ""
    """Of the error, in the author's code."""
    attempts: Attempts | None = None
    """After a pass that counts as a failed attempt."""
    rewrote: str = ""
    """In a hot loop: the object and the field that keep changing."""

    @property
    def follow_up(self) -> bool:
        """Whether another pass comes, if this one succeeded."""
        return self.wrote and not self.is_final

    @property
    def succeeded(self) -> bool:
        return self.result in ("success", "gone", "paused", "requeue_after")

    @property
    def failed(self) -> bool:
        return self.result in FAILURES

    @classmethod
    def crash(cls, error: str) -> "Outcome":
        return cls("crash", reason="ReconcileCrashed", error=error, panicked=True)

    @classmethod
    def overdue(cls, timeout: float) -> "Outcome":
        return cls.crash(f"the reconcile was stopped after its deadline of {timeout:g} s")
