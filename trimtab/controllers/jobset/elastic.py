"""The gate ElasticJobSet: an Indexed replicated job changes its number of pods as it runs. Pure."""

from collections.abc import Iterator, Sequence

from trimtab import JSON, Fault, Job
from trimtab.controllers.jobset import keys
from trimtab.controllers.jobset.models import JobSet, ReplicatedJob


def is_elastic(replicated: ReplicatedJob) -> bool:
    return replicated.template.spec.completion_mode == "Indexed"


def resize_faults(new: JobSet, old: JobSet) -> Iterator[Fault]:
    before = {each.name: _size(each) for each in old.spec.replicated_jobs}
    for index, replicated in enumerate(new.spec.replicated_jobs):
        parallelism, completions = size = _size(replicated)
        if not is_elastic(replicated) or before.get(replicated.name, size) == size:
            continue
        path = f"spec.replicatedJobs[{index}].template.spec"
        if old.ending:
            yield Fault(path, "parallelism and completions cannot change once the JobSet has ended")
        elif parallelism != completions:
            yield Fault(f"{path}.completions", "must be equal to parallelism when either changes")
        elif parallelism is not None and parallelism < 1:
            yield Fault(f"{path}.parallelism", "must be at least 1")


def resizes(jobset: JobSet, running: Sequence[Job]) -> Iterator[tuple[Job, JSON]]:
    """Each Job that is not of its template's size, with the merge patch that makes it so."""
    wanted = {
        each.name: 1 if parallelism is None else parallelism
        for each in filter(is_elastic, jobset.spec.replicated_jobs)
        for parallelism, completions in [_size(each)]
        if parallelism == completions
    }
    for job in running:
        pods = wanted.get(job.labels.get(keys.REPLICATED_JOB_NAME, ""))
        size = job.parallelism, job.parallelism if job.completions is None else job.completions
        if pods is not None and size != (pods, pods) and not job.terminating:
            yield job, {"spec": {"parallelism": pods, "completions": pods}}


def _size(replicated: ReplicatedJob) -> tuple[int | None, int | None]:
    return replicated.template.spec.parallelism, replicated.template.spec.completions
