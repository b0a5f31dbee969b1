"""The part that schedules syntheses and runs their pods."""

from collections.abc import Iterator

from trimtab import ConfigMap, Controller, Permission, Pod
from trimtab.controllers.eno.config import EnoSettings
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Composition
from trimtab.controllers.eno.synthesis.ledger import LEDGER
from trimtab.controllers.eno.synthesis.reasons import turns_of


def what_matters(composition: Composition) -> object:
    status = composition.stored_json().get("status", {}) | {"simplified": None}
    return [composition.generation, composition.annotations, composition.is_managed, status]


def _permissions(settings: EnoSettings) -> Iterator[Permission]:
    home = settings.synthesizer_pod_namespace
    yield Permission(Composition, "patch")
    yield Permission(Pod, "create", "delete", namespace=home)
    yield Permission(ConfigMap, "create", namespace=home)
    yield Permission(ConfigMap, "get", "patch", names=[LEDGER], namespace=home)


syntheses = Controller(
    "eno-syntheses",
    Composition,
    parent=compositions,
    when=lambda composition: composition.active is not None,
    changes=what_matters,
    permissions=_permissions,
)


@syntheses.index(Composition)
def by_turn(composition: Composition) -> list[str]:
    return turns_of(composition)
