"""Admission: the rights of a Composition's author, and the stored spelling of a spec.

A new generation is synthesized again, so a spec that is only respelled must not make one.
"""

from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from trimtab import JSON, Denied, Duration, Review, canonical, same_meaning
from trimtab.controllers.eno import permissions
from trimtab.controllers.eno.authorization import (
    check,
    checked_in,
    is_checked,
    its_symphony,
    needed_elsewhere,
    summary_of,
)
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.lookup import synthesizer_of
from trimtab.controllers.eno.models import Composition, Synthesizer, SynthesizerSpec


def _has_begun(composition: Composition) -> bool:
    latest = composition.in_flight or composition.current
    return latest is not None and latest.observed_composition_generation == composition.generation


@compositions.authorize(
    "compositions.eno.azure.io",
    fields=lambda composition: checked_in(composition.spec, composition.namespace),
    begun=_has_begun,
    describe=lambda composition: summary_of(composition.spec, composition.namespace),
    inherits=its_symphony,
    enabled=is_checked,
    manual=True,
    permissions=permissions.TO_ADMIT,
)
def guard(composition: Composition, review: Review[Composition]) -> None:
    for key in needed_elsewhere(composition.spec, composition.namespace):
        # A dependency cannot be deleted while its dependent lasts, as if it had a finalizer.
        if not review.author.may("update", Composition, namespace=key.namespace, name=key.name):
            raise Denied(f"spec.dependsOn: {review.author.name} may not update Composition {key}")
    if synthesizer := synthesizer_of(composition, review):
        check(composition.spec, synthesizer, review.author, review)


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
