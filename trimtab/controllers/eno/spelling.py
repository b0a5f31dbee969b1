"""A new generation is synthesized again, so a spec that is only respelled must not make one."""

from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from trimtab import JSON, Duration, Review, canonical, same_meaning
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Composition, Synthesizer, SynthesizerSpec


@compositions.mutate(
    Composition, "spelling.compositions.eno.azure.io", operations=["UPDATE"], required=False
)
def keep_composition(new: Composition, review: Review[Composition]) -> Composition | None:
    if review.old and same_meaning(new.spec, review.old.spec):
        return new.model_copy(update={"spec": review.old.spec})
    return None


@compositions.mutate(
    Synthesizer, "spelling.synthesizers.eno.azure.io", operations=["UPDATE"], required=False
)
def keep_synthesizer(new: Synthesizer, review: Review[Synthesizer]) -> Synthesizer | None:
    if review.old and _meaning(new.spec) == _meaning(review.old.spec):
        return new.model_copy(update={"spec": review.old.spec})
    return None


def _meaning(spec: SynthesizerSpec) -> JSON:
    """Go writes the default of `2m` back as `2m0s`."""
    meaning: JSON = canonical(spec)
    with suppress(ValidationError):
        seconds = TypeAdapter(Duration).validate_python
        meaning |= {
            "execTimeout": seconds(spec.exec_timeout),
            "podTimeout": seconds(spec.pod_timeout),
        }
    return meaning
