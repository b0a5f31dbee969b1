"""How a result is told: in the wrapper's status, and in words for `trimtab explain`. All pure."""

from collections.abc import Iterator

from trimtab import Key
from trimtab.controllers.codeflare import status as steps
from trimtab.controllers.codeflare.models import AppWrapper, Status
from trimtab.controllers.codeflare.queueing.decision import Decision, Outcome, QueueResult
from trimtab.controllers.codeflare.settings import Queueing
from trimtab.controllers.codeflare.status import Draft
from trimtab.controllers.codeflare.times import as_text


def admitted_status(wrapper: AppWrapper, rank: float, at: float) -> Status:
    draft = Draft(wrapper, at)
    draft.enter_queue(at)
    draft.status.priority = rank or None
    if wrapper.status.step != steps.HEAD_OF_LINE.type:
        draft.take(steps.HEAD_OF_LINE)
    draft.admit()
    return draft.status


def evicted_status(wrapper: AppWrapper, now: float) -> Status:
    draft = Draft(wrapper, now)
    draft.evict()
    return draft.status


def malformed_status(wrapper: AppWrapper, problem: str, now: float) -> Status:
    draft = Draft(wrapper, now)
    draft.enter_queue(now)
    draft.fail(problem)
    return draft.status


def waiting_status(
    wrapper: AppWrapper, result: QueueResult, policy: Queueing, now: float
) -> Status:
    """The stored one, if the outcome is as before. A rising priority alone is not worth a write."""
    waiter, draft = result.waiter, Draft(wrapper, now)
    draft.enter_queue(waiter.first_seen)
    had_turn = result.outcome in (Outcome.HOLDING, Outcome.REFUSED)
    if had_turn and waiter.head_since is None and not waiter.refused:
        draft.take(steps.HEAD_OF_LINE)
    refusal = steps.NO_QUOTA if policy.quota_enabled else steps.NO_CAPACITY
    if result.outcome is Outcome.REFUSED and steps.since(draft.status, refusal) is None:
        draft.take(refusal)
    if not policy.dynamic_priority or draft.status.conditions is not wrapper.status.conditions:
        draft.status.priority = waiter.rank or None
    return draft.status


def explanations(decision: Decision) -> Iterator[tuple[Key, str]]:
    queue = [each for each in decision.results if each.outcome is not Outcome.ADMITTED]
    ahead = "its turn has not come"
    for place, result in enumerate(queue, start=1):
        why = result.shortage.text if result.shortage else ahead
        until = f"{as_text(result.until)[:19]}Z" if result.until else ""
        if result.outcome is Outcome.RESTING:
            why = f"it was evicted, and backs off until {until}"
        elif result.outcome is Outcome.HOLDING:
            why += f"; it holds the queue until {until}"
            ahead = f"{result.waiter.key} holds the queue until {until}"
        yield result.waiter.key, f"number {place} of {len(queue)} in the queue: {why}"
