"""The Compositions that a Symphony should have. All pure."""

from collections.abc import Iterator

from trimtab import JSON, same_meaning
from trimtab.controllers.eno.dependencies import caught_in_cycles
from trimtab.controllers.eno.models import (
    Composition,
    CompositionSpec,
    Reference,
    Symphony,
    Variation,
)
from trimtab.controllers.eno.variations import Members, own_spec, variations_of


def resolvable(symphony: Symphony, members: Members) -> Iterator[Variation]:
    """The variations whose dependencies exist, and lead into no cycle."""
    variations = variations_of(symphony)
    needs = {name: [d.synthesizer for d in each.depends_on] for name, each in variations.items()}
    cyclic = caught_in_cycles(needs)
    for name, variation in variations.items():
        if name not in cyclic and all(n in variations and n in members for n in needs[name]):
            yield variation


def spec_for(symphony: Symphony, variation: Variation, members: Members) -> CompositionSpec:
    """The member's own where that means the same, since any change makes it synthesize again."""
    spec = own_spec(symphony, variation)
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
