"""When a synthesis is given up, and when its pod is removed. All pure."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from trimtab import Pod
from trimtab.controllers.eno.models import Composition, Synthesis, Synthesizer
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.synthesis.children import EXECUTOR

COMMIT_GRACE = timedelta(seconds=5)
CANCEL_GRACE = timedelta(seconds=10)
MIN_AGE = timedelta(seconds=1)


class PodOwners(NamedTuple):
    """What a pod was made for, as it is now."""

    composition: Composition | None
    synthesizer: Synthesizer | None
    namespace_terminating: bool


class Removal(NamedTuple):
    result: str
    due: datetime


def deadline_of(
    synthesis: Synthesis, pods: Iterable[Pod], timeout: float, now: datetime
) -> datetime:
    """When to cancel it: at its timeout, or soon after a pod ended without committing."""
    ends = [_finished_at(pod) + COMMIT_GRACE for pod in pods if pod.phase == "Succeeded"]
    return min([(synthesis.initialized or now) + timedelta(seconds=timeout), *ends])


def abandoned_at(synthesis: Synthesis, timeout: float, began: datetime) -> datetime:
    """By then it should have been canceled. If it is not, its status cannot be written."""
    return (synthesis.initialized or began) + timedelta(seconds=timeout) + CANCEL_GRACE


def removal_of(
    pod: Pod, owners: PodOwners, siblings: Sequence[Pod], ttl: float, timeout: float
) -> Removal | None:
    """The earliest reason to remove a pod, if nothing changes first."""
    reasons = []
    if (scheduled := _scheduled_at(pod)) and not pod.status.get("containerStatuses"):
        reasons.append(Removal("kubelet_timeout", scheduled + timedelta(seconds=ttl)))
    if result := _owner_gone(owners):
        reasons.append(Removal(result, pod.created_at))
    elif result := _outdated(pod, owners) or _duplicated(pod, siblings):
        reasons.append(Removal(result, pod.created_at + MIN_AGE))
    elif owners.composition and (synthesis := owners.composition.active):
        reasons.append(Removal("timeout", abandoned_at(synthesis, timeout, pod.created_at)))
    return min(reasons, key=lambda each: each.due, default=None)


def has_image_of(synthesizer: Synthesizer, pod: Pod) -> bool:
    # An admission webhook may have pointed the container itself at a mirror.
    return _variable(pod, "IMAGE") == synthesizer.spec.image


def _owner_gone(owners: PodOwners) -> str | None:
    if owners.composition is None or owners.composition.terminating:
        return "composition_deleted"
    if owners.namespace_terminating:
        return "namespace_terminating"
    return "synthesizer_deleted" if owners.synthesizer is None else None


def _outdated(pod: Pod, owners: PodOwners) -> str | None:
    assert owners.composition and owners.synthesizer
    uuid = pod.labels.get(keys.SYNTHESIS_UUID)
    flight, current = owners.composition.in_flight, owners.composition.current
    if not has_image_of(owners.synthesizer, pod):
        return "image_changed"
    if flight and flight.canceled:
        return "timeout"
    if flight:
        return "superseded" if flight.uuid != uuid else None
    return "success" if current and current.uuid == uuid else "orphaned"


def _duplicated(pod: Pod, siblings: Sequence[Pod]) -> str | None:
    uuid = pod.labels.get(keys.SYNTHESIS_UUID)
    twins = (each for each in siblings if each.labels.get(keys.SYNTHESIS_UUID) == uuid)
    is_younger = any((each.created_at, each.name) < (pod.created_at, pod.name) for each in twins)
    return "superseded" if is_younger else None


def _variable(pod: Pod, name: str) -> str | None:
    containers = (each for each in pod.spec["containers"] if each["name"] == EXECUTOR)
    variables = (variable for each in containers for variable in each.get("env", []))
    return next((each.get("value", "") for each in variables if each["name"] == name), None)


def _scheduled_at(pod: Pod) -> datetime | None:
    for each in pod.status.get("conditions") or []:
        if (each["type"], each["status"]) == ("PodScheduled", "True"):
            time = each.get("lastTransitionTime")
            return datetime.fromisoformat(time) if time else pod.created_at
    return None


def _finished_at(pod: Pod) -> datetime:
    states = (each.get("state", {}) for each in pod.status.get("containerStatuses") or [])
    times = (state.get("terminated", {}).get("finishedAt") for state in states)
    return max(map(datetime.fromisoformat, filter(None, times)), default=pod.created_at)
