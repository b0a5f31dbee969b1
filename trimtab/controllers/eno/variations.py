"""The Compositions that a Symphony asks for, and the status that they give it. All pure."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from trimtab import JSON, same_meaning
from trimtab.controllers.eno.dependencies import caught_in_cycles
from trimtab.controllers.eno.models import (
    Binding,
    Composition,
    CompositionSpec,
    Reference,
    Symphony,
    SymphonyStatus,
    Synthesis,
    Variation,
)

Members = Mapping[str, Composition]
"""A Symphony's Compositions, by the name of their Synthesizer."""


def variations_of(symphony: Symphony) -> dict[str, Variation]:
    """Of two with one Synthesizer, the first counts."""
    named: dict[str, Variation] = {}
    for each in symphony.spec.variations:
        if each.synthesizer.name:
            named.setdefault(each.synthesizer.name, each)
    return named


def resolvable(symphony: Symphony, members: Members) -> Iterator[Variation]:
    """The variations whose dependencies exist, and lead into no cycle."""
    variations = variations_of(symphony)
    needs = {name: [d.synthesizer for d in each.depends_on] for name, each in variations.items()}
    cyclic = caught_in_cycles(needs)
    for name, variation in variations.items():
        if name not in cyclic and all(n in variations and n in members for n in needs[name]):
            yield variation


def specs_of(symphony: Symphony) -> list[CompositionSpec]:
    """Without their dependencies, which are on siblings that may have no name yet."""
    return [_own_spec(symphony, each) for each in variations_of(symphony).values()]


def _own_spec(symphony: Symphony, variation: Variation) -> CompositionSpec:
    """In upstream's order, since any other would be an edit of each member that it made."""
    shared, own = symphony.spec, variation.synthesis_env
    bindings: dict[str, Binding] = {}
    for binding in shared.bindings:
        bindings.setdefault(binding.key, binding)
    bindings |= {each.key: each for each in variation.bindings}
    variables = list(own)
    for variable in shared.synthesis_env:
        if all(each.name != variable.name for each in variables):
            variables.append(variable)
    return CompositionSpec(
        synthesizer=variation.synthesizer, bindings=list(bindings.values()), synthesis_env=variables
    )


def spec_for(symphony: Symphony, variation: Variation, members: Members) -> CompositionSpec:
    """The member's own where that means the same, since any change makes it synthesize again."""
    spec = _own_spec(symphony, variation)
    needed = (members[each.synthesizer] for each in variation.depends_on)
    spec.depends_on = [Reference(name=each.name, namespace=each.namespace) for each in needed]
    member = members.get(variation.synthesizer.name)
    spellings = spec, _with_shared_variables_first(spec, symphony)
    return member.spec if member and any(same_meaning(member.spec, s) for s in spellings) else spec


def _with_shared_variables_first(spec: CompositionSpec, symphony: Symphony) -> CompositionSpec:
    """As Trimtab 0.1.0 stored members."""
    variables = {each.name: each for each in (*symphony.spec.synthesis_env, *spec.synthesis_env)}
    return spec.model_copy(update={"synthesis_env": list(variables.values())})


def patch_for(member: Composition | None, variation: Variation, spec: CompositionSpec) -> JSON:
    """A merge patch that brings a Composition, or nothing, into line."""
    stale = member.spec.to_json() if member else {}
    fields = {name: value or None for name, value in spec.to_json().items()}
    fields["synthesizer"] = dict.fromkeys(stale.get("synthesizer", {})) | spec.synthesizer.to_json()
    metadata = {
        field: {name: value or None for name, value in wanted.items()}
        for field, wanted in (("labels", variation.labels), ("annotations", variation.annotations))
        if any(wanted.values()) or (member and wanted.keys() & getattr(member, field).keys())
    }
    is_in_line = member is not None and spec is member.spec
    return {"metadata": metadata} | ({} if is_in_line else {"spec": fields})


def annotation_removals(member: Composition, variation: Variation) -> list[str]:
    return [
        k for k, value in variation.annotations.items() if not value and k in member.annotations
    ]


def status_of(symphony: Symphony, members: Members) -> SymphonyStatus:
    required = [name for name, each in variations_of(symphony).items() if not each.optional]
    syntheses = [_up_to_date(members.get(name)) for name in required]

    def latest(field: str) -> datetime | None:
        times: list[datetime] = [time for each in syntheses if (time := getattr(each, field, None))]
        return max(times) if times and len(times) == len(syntheses) else None

    return SymphonyStatus(
        observed_generation=symphony.generation,
        synthesized=latest("synthesized"),
        reconciled=latest("reconciled"),
        ready=latest("ready"),
    )


def _up_to_date(member: Composition | None) -> Synthesis | None:
    if member is None or member.terminating or member.current is None:
        return None
    is_behind = member.current.observed_composition_generation != member.generation
    return None if is_behind else member.current
