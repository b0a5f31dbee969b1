"""The gate RestartJob: a failed Job is replaced alone, and the status counts that. Pure."""

from collections.abc import Iterator

from trimtab import Fault, Job
from trimtab.controllers.jobset import keys
from trimtab.controllers.jobset.models import JobSet, JobSetStatus

ACTIONS = ("RestartJob", "RestartJobAndIgnoreMaxRestarts")
MAX_REPLICAS = 1024
"""The longest list that upstream's CRD lets a status hold."""


def rules_in(jobset: JobSet) -> dict[int, str]:
    """The actions that restart one Job, by the position of their rule."""
    rules = jobset.spec.failure_policy.rules if jobset.spec.failure_policy else []
    return {index: rule.action for index, rule in enumerate(rules) if rule.action in ACTIONS}


def size_faults(jobset: JobSet) -> Iterator[Fault]:
    for index, replicated in enumerate(jobset.spec.replicated_jobs if rules_in(jobset) else ()):
        if replicated.replicas > MAX_REPLICAS:
            problem = f"must be at most {MAX_REPLICAS} when a failure rule restarts single Jobs"
            yield Fault(f"spec.replicatedJobs[{index}].replicas", problem)


def restarts_of(status: JobSetStatus, replicated_job: str, index: int) -> int:
    for each in status.replicated_jobs_status:
        if each.name == replicated_job and index < len(each.job_restarts):
            return each.job_restarts[index]
    return 0


def is_replaced(job: Job, status: JobSetStatus) -> bool:
    """A Job that was made while the gate was off has no label, and is the first of its name."""
    index, attempt = (
        job.labels.get(keys.JOB_INDEX, ""),
        job.labels.get(keys.JOB_RESTART_ATTEMPT, ""),
    )
    if not index.isdecimal():
        return False
    wanted = restarts_of(status, job.labels.get(keys.REPLICATED_JOB_NAME, ""), int(index))
    return (int(attempt) if attempt.isdecimal() else 0) < wanted


def counted_restarts(status: JobSetStatus) -> int:
    """What `maxRestarts` limits: restarts of the JobSet and of single Jobs together."""
    of_jobs = (sum(each.job_restarts_count_towards_max) for each in status.replicated_jobs_status)
    return (status.restarts_count_towards_max or 0) + sum(of_jobs)


def count_restart(jobset: JobSet, job: Job, status: JobSetStatus, *, counted: bool) -> None:
    name, index = job.labels[keys.REPLICATED_JOB_NAME], int(job.labels[keys.JOB_INDEX])
    replicas = next(each.replicas for each in jobset.spec.replicated_jobs if each.name == name)
    entry = next(each for each in status.replicated_jobs_status if each.name == name)

    def raised(counts: list[int]) -> list[int]:
        padded = counts + [0] * (replicas - len(counts))
        return [count + (position == index) for position, count in enumerate(padded)]

    entry.job_restarts = raised(entry.job_restarts)
    if counted:
        entry.job_restarts_count_towards_max = raised(entry.job_restarts_count_towards_max)
