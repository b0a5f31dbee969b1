"""The gate InPlaceRestart: pods restart together, without being scheduled again. Pure.

An agent in each pod writes the pod's attempt in an annotation, and reads the JobSet's status. It
holds its worker back until that attempt is the current one, and restarts the pod's containers once
it is a previous one.
"""

from collections.abc import Iterator, Sequence

from trimtab import Fault, Pod
from trimtab.controllers.jobset import keys
from trimtab.controllers.jobset.models import JobSet
from trimtab.controllers.jobset.status import StatusDraft

MAX_INT32 = 2**31 - 1
POD_FIELDS = (
    "metadata.annotations",
    "status.phase",
    "status.containerStatuses.restartCount",
    "status.initContainerStatuses.restartCount",
)


def is_used_by(jobset: JobSet) -> bool:
    policy = jobset.spec.failure_policy
    return policy is not None and policy.restart_strategy == "InPlaceRestart"


def size_faults(jobset: JobSet) -> Iterator[Fault]:
    """With these, nothing says how many pods to wait for."""
    for index, replicated in enumerate(jobset.spec.replicated_jobs if is_used_by(jobset) else ()):
        job = replicated.template.spec
        if job.completions is None or job.completions != job.parallelism:
            problem = "must be set, and equal to parallelism, for InPlaceRestart"
            yield Fault(f"spec.replicatedJobs[{index}].template.spec.completions", problem)


def template_faults(jobset: JobSet) -> Iterator[Fault]:
    for index, replicated in enumerate(jobset.spec.replicated_jobs if is_used_by(jobset) else ()):
        job = replicated.template.spec
        for field, wanted in (("backoffLimit", MAX_INT32), ("podReplacementPolicy", "Failed")):
            if job.other(field) != wanted:
                path = f"spec.replicatedJobs[{index}].template.spec.{field}"
                yield Fault(path, f"must be {wanted} for InPlaceRestart")


def report_of(pod: Pod) -> tuple[str | None, int]:
    """Its attempt as written, unless it has failed, and the most restarts of any container."""
    attempt = None if pod.phase == "Failed" else pod.annotations.get(keys.IN_PLACE_RESTART_ATTEMPT)
    lists = (pod.status.get("containerStatuses"), pod.status.get("initContainerStatuses"))
    counts = (container.get("restartCount", 0) for each in lists for container in each or ())
    return attempt, max(counts, default=0)


def has_news(pod: Pod) -> bool:
    return report_of(pod) != (None, 0)


def pod_faults(pods: Sequence[Pod]) -> Iterator[str]:
    for pod in pods:
        if (text := report_of(pod)[0]) is not None and _number(text) is None:
            where = f"metadata.annotations[{keys.IN_PLACE_RESTART_ATTEMPT}]"
            yield f'Pod "{pod.name}": {where} must be an integer from 0 to {MAX_INT32}'


def synchronize(jobset: JobSet, pods: Sequence[Pod], draft: StatusDraft) -> None:
    policy, status = jobset.spec.failure_policy, draft.status
    assert policy
    reports = [report_of(pod) for pod in pods]
    attempts = [each for text, _ in reports if (each := _number(text)) is not None]
    latest = max(attempts, default=0)
    uncounted = jobset.attempt - (status.restarts_count_towards_max or 0)
    # A container that fails before the others arrive restarts without raising its attempt.
    container_restarts = max((count for _, count in reports), default=0)
    expected = sum(
        each.replicas * (each.template.spec.parallelism or 0)
        for each in jobset.spec.replicated_jobs
    )
    if max(container_restarts, latest - uncounted) > policy.max_restarts:
        draft.run_out_of_restarts()
    elif len(attempts) == expected and set(attempts) == {latest}:
        status.current_in_place_restart_attempt = latest
    elif latest > 0:
        previous = status.previous_in_place_restart_attempt or 0
        status.previous_in_place_restart_attempt = max(previous, latest - 1)


def _number(text: str | None) -> int | None:
    is_number = text and text.isascii() and text.isdecimal() and len(text) <= len(str(MAX_INT32))
    return int(text) if text and is_number and int(text) <= MAX_INT32 else None
