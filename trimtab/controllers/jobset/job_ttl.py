"""A Job's own `ttlSecondsAfterFinished`, which must not remove a result that nobody has seen. Pure.

A Job gets its template's TTL only once the JobSet's status no longer needs it: its success is
recorded there, or the JobSet has ended. A finalizer would do too, but could leave Jobs undeletable.
The record is a condition, because upstream's CRD has no other place for it.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from trimtab import JSON, Condition, Job
from trimtab.controllers.jobset import keys
from trimtab.controllers.jobset.models import JobSet

RECORD = "trimtab/JobsSucceeded"
TTL = "ttlSecondsAfterFinished"
_MAX_MESSAGE = 32_768
_MESSAGE = re.compile(r"in attempt ([0-9]{1,10}), by global index: ([0-9,-]*)")
_RANGE = re.compile(r"([0-9]{1,10})(?:-([0-9]{1,10}))?")


def recorded(jobset: JobSet) -> Iterator[tuple[str, int]]:
    """The replicated job and index of each Job whose success in this attempt is on record."""
    condition = jobset.condition(RECORD)
    parts = _MESSAGE.fullmatch(condition.message) if condition else None
    if not parts or int(parts[1]) != jobset.attempt:
        return
    ranges = [(int(low), int(high or low)) for low, high in _RANGE.findall(parts[2])]
    for name, (first, replicas) in _positions(jobset).items():
        for low, high in ranges:
            indexes = range(max(low - first, 0), min(high - first + 1, replicas))
            yield from ((name, index) for index in indexes)


def record(jobset: JobSet, succeeded: Iterable[Job]) -> Condition | None:
    """If it would be too long, the stored one stays, and the other Jobs keep waiting for a TTL."""
    ttls, positions, known = _ttls(jobset), _positions(jobset), set(recorded(jobset))
    indexes = sorted(
        positions[name][0] + index
        for job in succeeded
        for name, index in [place_of(job)]
        if name in positions
        and (name in ttls or job.spec.get(TTL) is not None or (name, index) in known)
    )
    message = f"in attempt {jobset.attempt}, by global index: {','.join(_as_ranges(indexes))}"
    if len(message) > _MAX_MESSAGE:
        return jobset.condition(RECORD)
    condition = Condition(type=RECORD, status="True", reason="JobsMayExpire", message=message)
    return condition if indexes else None


def changes(jobset: JobSet, jobs: Iterable[Job]) -> Iterator[tuple[Job, JSON]]:
    """The merge patches that give Jobs their TTL, or take it from those that got it too early."""
    ttls, known = _ttls(jobset), set(recorded(jobset))
    for job in jobs if ttls else ():
        wanted, present = ttls.get(job.labels.get(keys.REPLICATED_JOB_NAME, "")), job.spec.get(TTL)
        if wanted is None or job.terminating:
            continue
        succeeded = job.true_condition("Complete")
        if jobset.ending or (succeeded and place_of(job) in known):
            if present is None:
                yield job, {"spec": {TTL: wanted}}
        elif present == wanted and not succeeded:
            yield job, {"spec": {TTL: None}}


def place_of(job: Job) -> tuple[str, int]:
    """Its replicated job and index. The name is empty if its labels do not say."""
    index = job.labels.get(keys.JOB_INDEX, "")
    if not index.isdecimal():
        return "", 0
    return job.labels.get(keys.REPLICATED_JOB_NAME, ""), int(index)


def is_ttl(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**31


def _ttls(jobset: JobSet) -> dict[str, object]:
    given = {each.name: each.template.spec.other(TTL) for each in jobset.spec.replicated_jobs}
    return {name: ttl for name, ttl in given.items() if is_ttl(ttl)}


def _positions(jobset: JobSet) -> dict[str, tuple[int, int]]:
    """The global index of each replicated job's first Job, and its replicas."""
    positions, first = {}, 0
    for each in jobset.spec.replicated_jobs:
        positions[each.name] = first, each.replicas
        first += each.replicas
    return positions


def _as_ranges(indexes: Iterable[int]) -> Iterator[str]:
    for _, pairs in groupby(enumerate(indexes), key=lambda pair: pair[1] - pair[0]):
        run = [index for _, index in pairs]
        yield f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0])
