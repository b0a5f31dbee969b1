"""A deadline for a whole JobSet, over all its restarts. Time spent suspended does not count. Pure.

The clock is a condition, because upstream's CRD has no other place for it.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from trimtab import Condition, Fault
from trimtab.controllers.jobset.models import JobSet

ANNOTATION = "trimtab/active-deadline-seconds"
CLOCK = "trimtab/Active"
MAX_SECONDS = 2**31 - 1
_SPENT = re.compile(r"active for ([0-9]{1,12}) s before this")


class Clock(NamedTuple):
    spent: int
    """Seconds of activity before `since`."""
    since: datetime
    is_running: bool

    def stopped(self, moment: datetime) -> "Clock":
        if not self.is_running:
            return self
        moment = max(moment.replace(microsecond=0), self.since)
        return Clock(self.spent + int((moment - self.since).total_seconds()), moment, False)

    def started(self, moment: datetime) -> "Clock":
        return self if self.is_running else Clock(self.spent, moment.replace(microsecond=0), True)

    @property
    def condition(self) -> Condition:
        return Condition(
            type=CLOCK,
            status=str(self.is_running),
            reason="DeadlineCounting" if self.is_running else "DeadlineNotCounting",
            message=f"active for {self.spent} s before this",
            last_transition_time=self.since,
        )


def seconds_of(jobset: JobSet) -> int | None:
    text = jobset.annotations.get(ANNOTATION, "").strip()
    return int(text) if re.fullmatch("[0-9]{1,10}", text) and 0 < int(text) <= MAX_SECONDS else None


def faults(jobset: JobSet) -> Iterator[Fault]:
    if ANNOTATION in jobset.annotations and seconds_of(jobset) is None:
        problem = f"must be a whole number of seconds, from 1 to {MAX_SECONDS}"
        yield Fault(f"metadata.annotations[{ANNOTATION}]", problem)


def clock_of(jobset: JobSet, now: datetime) -> Clock | None:
    """A stored clock goes on even without the annotation, which may come back."""
    if seconds_of(jobset) is None and not jobset.condition(CLOCK):
        return None
    clock = _caught_up(jobset, _stored(jobset, now))
    return clock.stopped(now) if jobset.spec.suspend else clock.started(now)


def remaining(jobset: JobSet, clock: Clock | None, now: datetime) -> float | None:
    """Seconds until the deadline, if it is drawing near."""
    seconds = seconds_of(jobset)
    if seconds is None or clock is None or not clock.is_running:
        return None
    return seconds - clock.spent - (now - clock.since).total_seconds()


def _stored(jobset: JobSet, now: datetime) -> Clock:
    condition = jobset.condition(CLOCK)
    if condition and condition.last_transition_time:
        spent = int(found[1]) if (found := _SPENT.fullmatch(condition.message)) else 0
        return Clock(spent, condition.last_transition_time, condition.status == "True")
    # Of a JobSet that began without a clock, only the time since its last resumption is known.
    if suspension := jobset.condition("Suspended"):
        return Clock(0, suspension.last_transition_time or now, suspension.status == "False")
    if jobset.status.replicated_jobs_status:
        return Clock(0, jobset.created_at, True)
    return Clock(0, now.replace(microsecond=0), False)


def _caught_up(jobset: JobSet, clock: Clock) -> Clock:
    """With a suspension or a resumption that the operator made between a hand-back and now."""
    suspension = jobset.condition("Suspended")
    moment = suspension.last_transition_time if suspension else None
    if suspension is None or moment is None or moment <= clock.since:
        return clock
    if suspension.status == "True":
        return clock.stopped(moment)
    # Under InOrder, a JobSet is called resumed only once all its Jobs have started.
    is_late = clock.is_running and jobset.spec.in_order
    return clock if is_late else Clock(clock.spent, moment, True)
