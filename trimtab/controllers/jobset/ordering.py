"""Whether a replicated job's turn has come. Pure."""

from collections.abc import Mapping

from trimtab.controllers.jobset.models import JobSet, ReplicatedJob, ReplicatedJobStatus

Counts = Mapping[str, ReplicatedJobStatus]


def has_started(replicated: ReplicatedJob, counts: Counts) -> bool:
    count = counts[replicated.name]
    return count.ready + count.succeeded + count.failed == replicated.replicas


def dependencies_hold(jobset: JobSet, replicated: ReplicatedJob, counts: Counts) -> bool:
    by_name = {each.name: each for each in jobset.spec.replicated_jobs}

    def holds(name: str, status: str) -> bool:
        if name not in by_name:
            return False
        if status == "Ready":
            return has_started(by_name[name], counts)
        return counts[name].succeeded == by_name[name].replicas

    return all(holds(each.name, each.status) for each in replicated.depends_on)
