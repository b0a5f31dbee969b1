"""A Composition's status, worked out from its syntheses and their resources. All pure."""

from collections.abc import Sequence
from datetime import datetime

from trimtab.controllers.eno.models import (
    Composition,
    ResourceState,
    Simplified,
    Synthesis,
    Synthesizer,
)


def whole_seconds(time: datetime) -> datetime:
    """As Go clients write times back."""
    return time.replace(microsecond=0)


def rolled_up(
    synthesis: Synthesis, states: Sequence[ResourceState] | None, now: datetime, *, deleting: bool
) -> Synthesis:
    """`states` is `None` while a slice is missing."""
    reconciled = ready = None
    if states is not None:
        if all(each.reconciled and (each.deleted or not deleting) for each in states):
            reconciled = synthesis.reconciled or whole_seconds(now)
        times = [each.ready for each in states if each.ready]
        if len(times) == len(states):
            ready = max(times, default=synthesis.ready or whole_seconds(now))
    return synthesis.model_copy(update={"reconciled": reconciled, "ready": ready})


def lacks_inputs(composition: Composition, synthesizer: Synthesizer) -> bool:
    known = {each.key for each in composition.status.input_revisions}
    return any(not ref.optional and ref.key not in known for ref in synthesizer.spec.refs)


def simplified(
    composition: Composition, synthesizer: Synthesizer | None, states: Sequence[ResourceState]
) -> Simplified:
    flight, current = composition.in_flight, composition.current
    error = max((each.reconciliation_error or "" for each in states), default="") or None
    if composition.terminating and composition.status.dependency_status:
        return Simplified(status="WaitingOnDependents")
    if composition.terminating:
        return Simplified(status="Deleting", error=error)
    if synthesizer is None:
        return Simplified(status="MissingSynthesizer")
    if flight and flight.canceled:
        return Simplified(status="SynthesisBackoff", error=flight.error or "Timeout")
    if flight:
        return Simplified(status="Synthesizing", error=flight.error)
    if lacks_inputs(composition, synthesizer):
        return Simplified(status="MissingInputs")
    if current is None:
        waits = composition.spec.depends_on
        return Simplified(status="WaitingOnDependencies" if waits else "PendingSynthesis")
    if current.ready:
        return Simplified(status="Ready")
    if current.reconciled:
        return Simplified(status="NotReady")
    return Simplified(status="Reconciling", error=error)


def is_stuck(composition: Composition, threshold: float, now: datetime) -> bool:
    current = composition.current
    if composition.terminating:
        since = datetime.fromisoformat(composition.metadata["deletionTimestamp"])
    elif current is None:
        since = composition.created_at
    elif current.reconciled or current.initialized is None:
        return False
    else:
        since = current.initialized
    return (now - since).total_seconds() > threshold
