"""What becomes of a wrapper whose items exist: completion, the time limit and requeuing. Pure."""

from collections.abc import Sequence
from typing import NamedTuple

from trimtab import JSON, Pod
from trimtab.controllers.codeflare import status as steps
from trimtab.controllers.codeflare.models import AppWrapper, Item, Requeuing, Status
from trimtab.controllers.codeflare.pods import has_untemplated_custom_item
from trimtab.controllers.codeflare.status import INT32_MAX, Draft
from trimtab.controllers.codeflare.templates import dig, text_at
from trimtab.controllers.codeflare.times import as_seconds

POLL_SECONDS = 5
CHECK_SECONDS = 60


class Observed(NamedTuple):
    pods: Sequence[Pod]
    items_done: bool
    last_check: float | None
    """When `minAvailable` was last found to hold, if that is known."""


class Progress(NamedTuple):
    status: Status
    look_again_in: float | None = None
    passed_check: bool = False


def completion_words(item: Item) -> list[str]:
    words = (word.strip().lower() for word in (item.completion_status or "").split(","))
    return [word for word in words if word]


def is_done(item: Item, live: JSON) -> bool:
    conditions = dig(live, "status", "conditions")
    return isinstance(conditions, list) and any(
        word in text_at(each, "type").lower() and dig(each, "status") == "True"
        for each in conditions
        for word in completion_words(item)
    )


def advance(wrapper: AppWrapper, seen: Observed, now: float) -> Progress:
    draft = Draft(wrapper, now)
    status = draft.status
    draft.count(seen.pods)
    if status.step == steps.DISPATCHED.type and (status.running or status.succeeded):
        draft.take(steps.PODS_RUNNING)
    dispatch = status.latest(steps.DISPATCHED.type)
    started = dispatch.updated if dispatch else wrapper.created_at.timestamp()

    # An item can meet its condition before it has made its first pod.
    if seen.items_done and (seen.pods or now >= started + POLL_SECONDS):
        _complete(draft)
    timers = [now + POLL_SECONDS] if _must_poll(wrapper) else []
    passed_check = False
    if status.state == "Running":
        timers += _keep_time_limit(wrapper, draft, started, now)
    if status.state == "Running" and (wrapper.spec.scheduling.min_available or 0) > 0:
        previous, upcoming = _checks_around(now, first=started + _wait(wrapper))
        timers.append(upcoming)
        if previous is not None and (seen.last_check or 0) < previous:
            passed_check = _check_pods(wrapper, draft)
    look_again_in = min(timers) - now if timers and status.admitted else None
    return Progress(status, look_again_in, passed_check)


def _must_poll(wrapper: AppWrapper) -> bool:
    """Items may be of any kind, so they are not watched."""
    return any(map(completion_words, wrapper.items)) or has_untemplated_custom_item(wrapper)


def _complete(draft: Draft) -> None:
    if not (draft.status.pending or draft.status.running):
        draft.end("Completed", steps.COMPLETED)
    elif draft.status.state == "Running":
        draft.take(steps.HOLDING_COMPLETION)
        draft.status.state = steps.HOLDING_COMPLETION.type


def _keep_time_limit(wrapper: AppWrapper, draft: Draft, started: float, now: float) -> list[float]:
    limit = min(wrapper.spec.scheduling.dispatch_duration.limit or 0, INT32_MAX)
    if limit <= 0:
        return []
    deadline = (as_seconds(draft.status.first_dispatched) or started) + limit
    if now >= deadline:
        message = f"Dispatch deadline exceeded. allowed to run for {limit} seconds"
        draft.end("Failed", steps.OUT_OF_TIME.saying(message))
    return [deadline]


def _checks_around(now: float, first: float) -> tuple[float | None, float]:
    if now < first:
        return None, first
    previous = now - (now - first) % CHECK_SECONDS
    return previous, previous + CHECK_SECONDS


def _check_pods(wrapper: AppWrapper, draft: Draft) -> bool:
    status, scheduling = draft.status, wrapper.spec.scheduling
    minimum, running, done = (
        count or 0 for count in (scheduling.min_available, status.running, status.succeeded)
    )
    if running + done >= minimum:
        return True
    message = (
        "Insufficient number of Running and Completed pods, "
        f"minimum={minimum}, running={running}, completed={done}."
    )
    if 0 < scheduling.requeuing.max_num_requeuings <= (status.requeuings or 0):
        draft.end("Deleted", steps.TOO_FEW_PODS.saying(message))
    else:
        draft.take(steps.TOO_FEW_PODS.saying(message))
        draft.evict(steps.EVICTED.saying(message))
        status.requeuings = (status.requeuings or 0) + 1
        status.requeuing_seconds = _grown(status.requeuing_seconds or 0, scheduling.requeuing)
    return False


def _wait(wrapper: AppWrapper) -> int:
    wait = wrapper.status.requeuing_seconds or _first_wait(wrapper.spec.scheduling.requeuing)
    return min(max(wait, 0), INT32_MAX)


def _first_wait(policy: Requeuing) -> int:
    return policy.initial_time_in_seconds or policy.time_in_seconds


def _grown(stored: int, policy: Requeuing) -> int | None:
    grown = {
        "exponential": 2 * stored or policy.time_in_seconds,
        "linear": stored + _first_wait(policy),
    }.get(policy.growth_type, 0)
    cap = policy.max_time_in_seconds if policy.max_time_in_seconds > 0 else INT32_MAX
    return max(min(grown, cap), 0) or None
