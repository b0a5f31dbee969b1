"""What is said of a resource that could not be read or written. All pure."""

from trimtab import ApiError, Invalid, UnknownField
from trimtab.controllers.eno.resources.entries import Entry

MAX_ERROR_LENGTH = 1024

_REPORTED = (400, 401, 403, 404, 405, 406, 410, 413, 422, 500)
_TYPE_ERROR = "failed to create typed patch object"

Failure = ApiError | Invalid


def is_outage(error: Failure) -> bool:
    """Whether it is about the cluster or our login, and not about the resource."""
    return isinstance(error, ApiError) and error.status in (0, 401, 408, 429, 502, 503, 504)


def is_refusal(error: Failure) -> bool:
    return isinstance(error, ApiError) and not (error.outcome_unknown or is_outage(error))


def summary_of(error: Failure) -> str:
    """It quotes no object."""
    return error.summary if isinstance(error, ApiError) else error.reason


def explain(entry: Entry, error: Failure, *, remote: bool) -> str | None:
    """For the slice's status, which tenants read."""
    if remote and is_outage(error):
        return f"the remote cluster is unavailable: {summary_of(error)}"
    if isinstance(error, ApiError) and error.status not in _REPORTED:
        return None
    if isinstance(error, UnknownField):  # It quotes no value.
        return str(error)[:MAX_ERROR_LENGTH]
    if entry.identity[:2] == ("", "Secret") and isinstance(error, ApiError):
        # Whoever refused it may have quoted it.
        is_about_access = error.status in (401, 404) or "is forbidden: User" in str(error)
        if not is_about_access:
            return f"{entry.description} was refused with {error.summary}"
    return str(error).rpartition(_TYPE_ERROR)[2].lstrip(": ")[:MAX_ERROR_LENGTH]
