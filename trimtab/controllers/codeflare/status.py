"""The steps of a wrapper's life, and what each does to its status. All pure."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from trimtab import Pod
from trimtab.controllers.codeflare.amounts import total
from trimtab.controllers.codeflare.models import AppWrapper, Record, Status, UnschedulablePod
from trimtab.controllers.codeflare.pods import requests_of, why_unschedulable
from trimtab.controllers.codeflare.times import as_text

INT32_MAX = 2**31 - 1
MAX_MESSAGE = 2000
MAX_UNSCHEDULABLE = 100


class Step(NamedTuple):
    type: str
    reason: str | None = None
    message: str | None = None

    def saying(self, message: str) -> "Step":
        return self._replace(message=message[:MAX_MESSAGE])


# The full stops in reasons are part of the API.
INIT = Step("Init")
QUEUEING = Step("Queueing", "AwaitingHeadOfLine")
HEAD_OF_LINE = Step("HeadOfLine", "FrontOfQueue.")
NO_CAPACITY = Step(
    "Backoff", "AppWrapperNotRunnable.", "Insufficient resources to dispatch AppWrapper."
)
NO_QUOTA = Step(
    "Backoff", "quota limit exceeded", "Insufficient quota and/or resources to dispatch AppWrapper."
)
UNAPPROVED = Step("Backoff", "AwaitingApproval")
DISPATCHED = Step("Dispatched", "AppWrapperRunnable")
PODS_RUNNING = Step("Running", "PodsRunning")
TOO_FEW_PODS = Step("PreemptCandidate", "MinPodsNotRunning")
OUT_OF_TIME = Step("PreemptCandidate", "DispatchDeadlineExceeded")
EVICTED = Step("Backoff", "PreemptionTriggered", "Preempted to make room for another AppWrapper.")
NOT_CREATED = Step("Failed", "ItemCreationFailure.")
HOLDING_COMPLETION = Step("RunningHoldCompletion", "SomeItemsCompleted")
COMPLETED = Step("Completed", "PodsCompleted")


def since(status: Status, step: Step) -> float | None:
    """When this step was taken, if it is the present one."""
    record = status.latest(status.step) if status.step == step.type else None
    return record.updated if record and record.reason == step.reason else None


def is_refused(status: Status) -> bool:
    return any(since(status, step) is not None for step in (NO_CAPACITY, NO_QUOTA))


def admitted_at(status: Status) -> float:
    """Of the latest admission, even if it is over. 0 if there was none."""
    record = status.latest(DISPATCHED.type)
    return record.began if record else 0


class Draft:
    """A wrapper's next status. It starts as a copy of the stored one."""

    def __init__(self, wrapper: AppWrapper, now: float) -> None:
        self.status = wrapper.status.model_copy()
        self._wrapper = wrapper
        self._now = as_text(now)

    def take(self, step: Step) -> None:
        """History keeps one entry for each type and reason, which is refreshed in place."""
        record = Record(
            **step._asdict(),
            status="True",
            last_update_micro_time=self._now,
            last_transition_micro_time=self._now,
        )
        history = {(each.type, each.reason or None): each for each in self.status.conditions}
        self.status.conditions = list((history | {(step.type, step.reason): record}).values())
        self.status.step = step.type

    def enter_queue(self, first_seen: float) -> None:
        if not self.status.first_seen:
            self.status.first_seen = as_text(first_seen)
            self.take(INIT)
            self.take(QUEUEING)
        self.status.state = "Pending"

    def admit(self) -> None:
        """The state stays Pending until the items exist."""
        self.take(DISPATCHED)
        self.status.admitted = True

    def start(self) -> None:
        """Waits count from now. The order of admissions stays in the time of transition."""
        if not self.status.latest(DISPATCHED.type):
            self.take(DISPATCHED)
        self.status.conditions = [
            each.model_copy(update={"last_update_micro_time": self._now})
            if each.type == DISPATCHED.type
            else each
            for each in self.status.conditions
        ]
        self.status.state = "Running"
        self.status.first_dispatched = self.status.first_dispatched or self._now

    def count(self, pods: Sequence[Pod]) -> None:
        status, phases = self.status, Counter(pod.phase for pod in pods)
        status.pending, status.running, status.succeeded, status.failed = (
            phases[phase] or None for phase in ("Pending", "Running", "Succeeded", "Failed")
        )
        requested = total(requests_of(pod) for pod in pods if pod.phase in ("Running", "Succeeded"))
        status.total_cpu, status.total_memory, status.total_gpu = (
            min(each, INT32_MAX) or None for each in requested
        )
        status.unschedulable = [
            UnschedulablePod(podname=pod.name, conditions=conditions)
            for pod in sorted(pods, key=lambda pod: pod.name)
            if (conditions := why_unschedulable(pod))
        ][:MAX_UNSCHEDULABLE] or None

    def evict(self, step: Step = EVICTED) -> None:
        self.take(step)
        self.count([])
        self.status.state, self.status.admitted = "Pending", None

    def end(self, state: str, step: Step) -> None:
        self.take(step)
        if state != "Completed":
            self.count([])
        self.status.state = self.status.step = state
        self.status.admitted = None

    def fail(self, problem: str) -> None:
        self.end("Failed", NOT_CREATED.saying(f"{self._wrapper.key} creation failure: {problem}"))
