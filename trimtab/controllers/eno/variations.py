"""A Symphony's variations, and the spec that each asks for. All pure."""

from collections.abc import Mapping

from trimtab.controllers.eno.models import (
    Binding,
    Composition,
    CompositionSpec,
    Symphony,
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


def specs_of(symphony: Symphony) -> list[CompositionSpec]:
    """Without their dependencies, which are on siblings that may have no name yet."""
    return [own_spec(symphony, each) for each in variations_of(symphony).values()]


def own_spec(symphony: Symphony, variation: Variation) -> CompositionSpec:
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
