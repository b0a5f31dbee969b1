"""A JobSet's Jobs, sorted by what has become of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from trimtab import Fault, Invalid, Job
from trimtab.controllers.jobset import keys
from trimtab.controllers.jobset.models import JobSet, ReplicatedJobStatus


@dataclass
class ChildJobs:
    stale: list[Job] = field(default_factory=list)
    """Left from before the last restart."""
    running: list[Job] = field(default_factory=list)
    succeeded: list[Job] = field(default_factory=list)
    failed: list[Job] = field(default_factory=list)

    @classmethod
    def of(cls, jobset: JobSet, jobs: Iterable[Job]) -> "ChildJobs":
        children = cls()
        for job in jobs:
            if _attempt_of(job) < jobset.attempt:
                children.stale.append(job)
            elif job.true_condition("Failed"):
                children.failed.append(job)
            elif job.true_condition("Complete"):
                children.succeeded.append(job)
            else:
                children.running.append(job)
        return children

    @property
    def names(self) -> set[str]:
        return {job.name for job in self.stale + self.running + self.succeeded + self.failed}

    def count(self, replicated_job: str) -> ReplicatedJobStatus:
        running = made_for(replicated_job, self.running)
        return ReplicatedJobStatus(
            name=replicated_job,
            ready=sum(map(_is_ready, running)),
            succeeded=len(made_for(replicated_job, self.succeeded)),
            failed=len(made_for(replicated_job, self.failed)),
            active=sum(job.active > 0 for job in running),
            suspended=sum(job.suspended for job in running),
        )


def made_for(replicated_job: str, jobs: Sequence[Job]) -> list[Job]:
    return [job for job in jobs if job.labels.get(keys.REPLICATED_JOB_NAME) == replicated_job]


def is_targeted(job: Job, targets: Sequence[str]) -> bool:
    return not targets or job.labels.get(keys.REPLICATED_JOB_NAME) in targets


def _is_ready(job: Job) -> bool:
    pods = job.parallelism if job.completions is None else min(job.parallelism, job.completions)
    return job.ready + job.succeeded >= pods


def _attempt_of(job: Job) -> int:
    attempt = job.labels.get(keys.RESTART_ATTEMPT, "")
    if not attempt.isdecimal():
        fault = Fault(f"metadata.labels[{keys.RESTART_ATTEMPT}]", "must be an integer")
        raise Invalid([fault], subject=f'Job "{job.name}"')
    return int(attempt)
