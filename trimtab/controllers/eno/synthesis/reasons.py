"""Why a Composition should be synthesized again, if at all. All pure."""

from collections.abc import Iterator
from enum import IntEnum

from trimtab.controllers.eno.models import Composition, InputRevision, Synthesis, Synthesizer
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.portable.revisions import in_lockstep
from trimtab.controllers.eno.status import lacks_inputs


class Reason(IntEnum):
    """The most urgent first."""

    InitialSynthesis = 1
    ForcedResynthesis = 2
    CompositionModified = 3
    InputModified = 4
    DeferredInputModified = 5
    SynthesizerModified = 6
    Retry = 7

    @property
    def is_deferred(self) -> bool:
        return self in (Reason.DeferredInputModified, Reason.SynthesizerModified)


ACTIVE = "active"
URGENT_TURNS = [
    (reason, f"{reason.value}{digit:x}")
    for reason in Reason
    if reason <= Reason.InputModified
    for digit in range(16)
]
"""Index values in order of priority, then UID, so that a backlog is read a little at a time."""


def turns_of(composition: Composition) -> list[str]:
    """Under which of those, or `ACTIVE`, it is filed. Its Synthesizer may yet rule it out."""
    if composition.active and composition.is_managed:
        return [ACTIVE]
    reason = _own_reason(composition)
    if reason is None and any(_changed_inputs(composition)):
        reason = Reason.InputModified
    return [f"{reason.value}{composition.uid[0]}"] if reason else []


def reasons_for(composition: Composition, synthesizer: Synthesizer) -> list[Reason]:
    """The most urgent reason, and then a retry, which may be due sooner."""
    if not _may_synthesize(composition, synthesizer):
        return []
    reason = _own_reason(composition) or _side_effect(composition, synthesizer)
    reasons = [reason] if reason and not (reason.is_deferred and composition.active) else []
    if composition.in_flight and composition.in_flight.canceled:
        reasons.append(Reason.Retry)
    return reasons


def _may_synthesize(composition: Composition, synthesizer: Synthesizer) -> bool:
    revisions = [each.to_json() for each in composition.status.input_revisions]
    generations = {"synthesizer": synthesizer.generation, "composition": composition.generation}
    return (
        composition.is_managed
        and not composition.terminating
        and not lacks_inputs(composition, synthesizer)
        and in_lockstep(revisions, **generations)
    )


def _latest(composition: Composition) -> Synthesis | None:
    current = composition.current
    return composition.in_flight or (current if current and current.synthesized else None)


def _own_reason(composition: Composition) -> Reason | None:
    latest = _latest(composition)
    if latest is None:
        return Reason.InitialSynthesis
    if composition.annotations.get(keys.FORCE_RESYNTHESIS) == latest.uuid:
        return Reason.ForcedResynthesis
    if latest.observed_composition_generation != composition.generation:
        return Reason.CompositionModified
    return None


def _side_effect(composition: Composition, synthesizer: Synthesizer) -> Reason | None:
    refs = {ref.key: ref for ref in synthesizer.spec.refs}
    if changed := [refs[key] for key in _changed_inputs(composition) if key in refs]:
        deferred = all(ref.defer for ref in changed)
        return Reason.DeferredInputModified if deferred else Reason.InputModified
    latest = _latest(composition)
    seen = latest and latest.observed_synthesizer_generation
    if seen and seen < synthesizer.generation and not composition.ignores_side_effects:
        return Reason.SynthesizerModified
    return None


def _changed_inputs(composition: Composition) -> Iterator[str]:
    """The keys of inputs whose change counts."""
    latest = _latest(composition)
    seen = {each.key: each for each in (latest.input_revisions if latest else ())}
    for each in composition.status.input_revisions:
        insists = each.ignore_side_effects is False
        muted = each.ignore_side_effects or (composition.ignores_side_effects and not insists)
        if not muted and (_is_newer(each, seen[each.key]) if each.key in seen else insists):
            yield each.key


def _is_newer(revision: InputRevision, than: InputRevision) -> bool:
    if revision.revision is not None and than.revision is not None:
        return revision.revision > than.revision
    new, old = revision.resource_version, than.resource_version
    return (len(new), new) > (len(old), old)
