"""Every error Trimtab raises. Those of Redis and the HTTP library are translated at the edge."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails


class KnownError(Exception):
    """Whatever Trimtab raises on purpose. The roles catch it; authors catch one of its halves."""


class TrimtabError(KnownError):
    """The base of every error that a controller may handle. `Interrupted` is not one of them."""


class ConfigError(TrimtabError):
    """A flag, file, credential or declaration is wrong. Waiting will not help."""


class TerminalError(TrimtabError):
    """Raise from a reconcile when only a change can help.

    The object gets a Warning Event with this message and reason, and is not retried until
    someone else changes it or an object mapped to it.
    """

    def __init__(self, message: str, *, reason: str = "ReconcileFailed") -> None:
        super().__init__(message)
        self.reason = reason


class Fault(NamedTuple):
    """One thing that is wrong with one field."""

    field: str
    problem: str

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}" if self.field else self.problem


class Invalid(TerminalError):
    """An object has faults. From an admission hook, this is a 422 that lists them all."""

    def __init__(self, faults: Iterable[Fault], *, subject: str = "") -> None:
        self.faults = list(faults)
        listed = "; ".join(map(str, self.faults))
        message = f"{subject} is invalid: {listed}" if subject else listed
        super().__init__(message, reason="InvalidSpec")

    @classmethod
    def of(cls, error: ValidationError, model: type[BaseModel]) -> "Invalid":
        """From pydantic's refusal of something as this model."""
        return cls(Fault(field_path(each["loc"]), explain(model, each)) for each in error.errors())


class Unapproved(TerminalError):
    """No check has seen who wrote the object. It waits for an edit, or for `trimtab approve`."""

    def __init__(self, message: str) -> None:
        super().__init__(message, reason="AwaitingApproval")


class Denied(TrimtabError):
    """Raise from an admission hook to refuse the request, as forbidden or as a bad one."""

    def __init__(self, message: str, *, status: Literal[400, 403] = 403) -> None:
        super().__init__(message)
        self.status = status


class ApiError(TrimtabError):
    """The API server refused a request. `status` is 0 if it did not answer."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status

    @property
    def summary(self) -> str:
        """Unlike the message, this never quotes an object."""
        return f"HTTP {self.status}" if self.status else "no answer"

    @property
    def outcome_unknown(self) -> bool:
        """Whether a write that ended this way may have been applied all the same."""
        return self.status == 0 or self.status >= 500


class NotFound(ApiError):
    """The object, its namespace or its kind does not exist."""


class AlreadyExists(ApiError):
    """The name is taken."""


class Conflict(ApiError):
    """The object changed after it was read. Let it escape: the reconcile is retried quietly."""


class UnknownField(ApiError):
    """The object's kind has no such field, so nothing was stored. `fields` holds their paths."""

    def __init__(self, fields: Iterable[str], *, subject: str = "the object") -> None:
        self.fields = list(fields)
        listed = ", ".join(f'unknown field "{field}"' for field in self.fields)
        super().__init__(f"{subject} is invalid: {listed}", 400)


class NoAnswer(TrimtabError):
    """`http_call` got no whole reply within its limits. The server may have acted all the same.

    The message quotes neither the URL nor the reply, since either may hold a credential.
    """


class Interrupted(KnownError):
    """The engine has stopped this reconcile, and will run it again. Let it escape.

    It is no `TrimtabError`, so that a handler for those cannot swallow it.
    """


class ClaimLost(Interrupted):
    """This worker no longer holds the key, and another may be reconciling it."""


class LeaderLockLost(Interrupted):
    """This watcher no longer leads the controller, and another may."""


class DeadlineExceeded(Interrupted):
    """The reconcile ran past its controller's timeout."""


class Limited(Interrupted):
    """The pass would wait long under a `Limit`. It is run again in its turn, and has not failed."""


class StoreUnavailable(Interrupted):
    """Redis did not answer, or cannot take writes."""


def explain(model: type[BaseModel], detail: ErrorDetails) -> str:
    """What is wrong with a field, without its value, which may be a secret."""
    if detail["type"] == "extra_forbidden":
        *parents, name = detail["loc"]
        return unknown("key", str(name), _keys_under(model, parents))
    return detail["msg"].removeprefix("Value error, ")


def unknown(what: str, name: str, known: Sequence[str]) -> str:
    if nearest := difflib.get_close_matches(name, known, n=1):
        return f"unknown {what}; did you mean {nearest[0]}?"
    return f"unknown {what}" + (f"; choose from {', '.join(known)}" if known else "")


def _keys_under(model: type[BaseModel], steps: Sequence[int | str]) -> list[str]:
    fields = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
    if not steps:
        return list(fields)
    inner: object = fields.get(str(steps[0]))
    if isinstance(inner, type) and issubclass(inner, BaseModel):
        return _keys_under(inner, steps[1:])
    return []


def field_path(steps: Iterable[int | str]) -> str:
    parts = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return "".join(parts).removeprefix(".")
