"""How many synthesis slots are free."""

from trimtab import Reader
from trimtab.controllers.eno.metrics import Samples
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.controllers.eno.synthesis.controller import by_turn, syntheses
from trimtab.controllers.eno.synthesis.reasons import ACTIVE


@syntheses.gauge("eno_free_synthesis_slots", "Syntheses that could start now")
def free_slots(reader: Reader) -> Samples:
    active = reader.find(by_turn, ACTIVE, namespace="")
    yield (), reader.settings(EnoSettings).concurrency_limit - len(active)
