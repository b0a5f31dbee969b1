"""A JobSet's next status, and the Events that go with it."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from trimtab import Condition, with_condition
from trimtab.controllers.jobset.models import JobSet, ReplicatedJobStatus

RESTARTING = "RestartingJobSet"
_IN_PROGRESS, _STARTED = "StartupPolicyInProgress", "StartupPolicyCompleted"
_COMPLETED_MESSAGE = "jobset completed successfully"
_SUSPENDED_MESSAGE = "jobset is suspended"


class PendingEvent(NamedTuple):
    reason: str
    message: str
    warning: bool


class StatusDraft:
    """Starts as a copy of the stored status. Each change of a condition adds an Event."""

    def __init__(
        self, jobset: JobSet, counts: Iterable[ReplicatedJobStatus], now: datetime
    ) -> None:
        self.status = jobset.status.model_copy(deep=True)
        self.status.restarts = jobset.attempt
        if ordered := sorted(counts, key=lambda each: each.name, reverse=True):
            stored = {each.name: each for each in self.status.replicated_jobs_status}
            self.status.replicated_jobs_status = [
                stored.get(each.name, each).model_copy(update=each.to_json()) for each in ordered
            ]
        self.events: list[PendingEvent] = []
        self._now = now

    def complete(self) -> None:
        self.status.terminal_state = "Completed"
        self._set("Completed", True, "AllJobsCompleted", _COMPLETED_MESSAGE)
        self._set(RESTARTING, False, "JobSetCompleted", _COMPLETED_MESSAGE)

    def fail(self, reason: str, message: str) -> None:
        self.status.terminal_state = "Failed"
        self._set("Failed", True, reason, message)
        self._set(RESTARTING, False, "JobSetFailed", "jobset failed")

    def run_out_of_restarts(self, blame: str = "") -> None:
        message = "jobset failed due to reaching max number of restarts"
        self.fail("ReachedMaxRestarts", message + blame)

    def run_out_of_time(self) -> None:
        self.fail("DeadlineExceeded", "jobset was active for longer than its deadline")

    def restart(self, action: str, reason: str, message: str, *, counted: bool) -> None:
        self.status.restarts = (self.status.restarts or 0) + 1
        if counted:
            self.status.restarts_count_towards_max = (
                self.status.restarts_count_towards_max or 0
            ) + 1
        self._set(RESTARTING, True, reason, message)
        self.announce(action, message)

    def announce(self, action: str, message: str) -> None:
        self.events.append(PendingEvent(f"{action}FailurePolicyAction", message, warning=True))

    def all_ready(self) -> None:
        self._set(RESTARTING, False, "JobsReady", "all jobs are ready")

    def suspend(self) -> None:
        self._set("Suspended", True, "SuspendedJobs", _SUSPENDED_MESSAGE)
        self._set(RESTARTING, False, "JobSetSuspended", _SUSPENDED_MESSAGE)

    def resume(self) -> None:
        self._set("Suspended", False, "ResumeJobs", "jobset is resumed")

    def start_in_order(self, *, done: bool) -> None:
        current, other = (_STARTED, _IN_PROGRESS) if done else (_IN_PROGRESS, _STARTED)
        message = "in order startup policy " + ("has completed" if done else "is in progress")
        self._set(current, True, f"InOrder{current}", message)
        for condition in self.status.conditions:
            if condition.type == other:
                condition.status = "False"

    def note(self, type: str, condition: Condition | None) -> None:
        """Set or remove a condition in which Trimtab keeps a fact. It makes no Event."""
        conditions = self.status.conditions
        if condition and condition.last_transition_time is None:
            self.status.conditions = with_condition(conditions, condition, self._now)
        elif condition not in conditions and (condition or any(c.type == type for c in conditions)):
            others = [each for each in conditions if each.type != type]
            self.status.conditions = [*others, condition] if condition else others

    def _set(self, type: str, holds: bool, reason: str, message: str) -> None:
        old = next((each for each in self.status.conditions if each.type == type), None)
        new = Condition(
            type=type, status="True" if holds else "False", reason=reason, message=message
        )
        if old is None and not holds:
            return
        if old and (old.status, old.reason, old.message) == (new.status, reason, message):
            return
        self.status.conditions = with_condition(self.status.conditions, new, self._now)
        self.events.append(PendingEvent(reason, message, holds and type in ("Failed", RESTARTING)))
