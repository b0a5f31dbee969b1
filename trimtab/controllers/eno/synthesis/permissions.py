"""What workers need to schedule syntheses and run their pods."""

from collections.abc import Iterator

from trimtab import ConfigMap, Permission, Pod
from trimtab.controllers.eno.models import Composition
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.controllers.eno.synthesis.ledger import LEDGER


def permissions(settings: EnoSettings) -> Iterator[Permission]:
    home = settings.synthesizer_pod_namespace
    yield Permission(Composition, "patch")
    yield Permission(Pod, "create", "delete", namespace=home)
    yield Permission(ConfigMap, "create", namespace=home)
    yield Permission(ConfigMap, "get", "patch", names=[LEDGER], namespace=home)
