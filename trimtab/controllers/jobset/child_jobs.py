"""A JobSet's Jobs, sorted by what has become of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from trimtab import Fault, Invalid, Job
from trimtab.controllers.jobset import job_restarts, job_ttl, keys
from trimtab.controllers.jobset.children import job_name
from trimtab.controllers.jobset.models import JobSet, ReplicatedJobStatus


@dataclass
class ChildJobs:
    stale: list[Job] = field(default_factory=list)
    """Left from before the last restart."""
    running: list[Job] = field(default_factory=list)
    succeeded: list[Job] = field(default_factory=list)
    """With a stand-in for each that its TTL has removed."""
    failed: list[Job] = field(default_factory=list)
    finished: list[Job] = field(default_factory=list)
    """Those that have succeeded or failed, and still exist."""
    refusal: Invalid | None = None
    """If someone has edited the labels that tell Jobs apart."""

    @classmethod
    def of(cls, jobset: JobSet, jobs: Iterable[Job]) -> "ChildJobs":
        children = cls()
        replicas = {each.name: each.replicas for each in jobset.spec.replicated_jobs}
        for job in jobs:
            if faults := list(_label_faults(job, replicas, jobset)):
                children.refusal = Invalid(faults, subject=f'Job "{job.name}"')
            children._group_of(job, jobset).append(job)
        children.finished = children.succeeded + children.failed
        present = {job.name for job in children.running + children.finished}
        for replicated, index in job_ttl.recorded(jobset):
            if (name := job_name(jobset.name, replicated, index)) not in present:
                labels = {keys.REPLICATED_JOB_NAME: replicated, keys.JOB_INDEX: str(index)}
                children.succeeded.append(Job(metadata={"name": name, "labels": labels}, spec={}))
        return children

    def _group_of(self, job: Job, jobset: JobSet) -> list[Job]:
        attempt = job.labels.get(keys.RESTART_ATTEMPT, "")
        is_older = attempt.isdecimal() and int(attempt) < jobset.attempt
        if is_older or job_restarts.is_replaced(job, jobset.status):
            return self.stale
        if job.true_condition("Failed"):
            return self.failed
        return self.succeeded if job.true_condition("Complete") else self.running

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


def _label_faults(job: Job, replicas: Mapping[str, int], jobset: JobSet) -> Iterator[Fault]:
    if not job.labels.get(keys.RESTART_ATTEMPT, "").isdecimal():
        yield Fault(f"metadata.labels[{keys.RESTART_ATTEMPT}]", "must be an integer")
    name, index = job_ttl.place_of(job)
    if index >= replicas.get(name, 0) and job_restarts.rules_in(jobset):
        yield Fault(f"metadata.labels[{keys.JOB_INDEX}]", "must be an index of its replicated job")
