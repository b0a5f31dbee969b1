"""The part that schedules syntheses and runs their pods."""

from trimtab import Controller
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Composition
from trimtab.controllers.eno.synthesis.permissions import permissions
from trimtab.controllers.eno.synthesis.reasons import turns_of


def what_matters(composition: Composition) -> object:
    status = composition.stored_json().get("status", {}) | {"simplified": None}
    return [composition.generation, composition.annotations, composition.is_managed, status]


syntheses = Controller(
    "eno-syntheses",
    Composition,
    parent=compositions,
    when=lambda composition: composition.active is not None,
    changes=what_matters,
    permissions=permissions,
)


@syntheses.index(Composition)
def by_turn(composition: Composition) -> list[str]:
    return turns_of(composition)
