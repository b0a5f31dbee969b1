"""Reports Compositions that are stuck, and how many synthesis slots are free."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from trimtab import Context, Reader
from trimtab.controllers.eno.config import EnoSettings
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Composition, Synthesizer
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.status import is_stuck
from trimtab.controllers.eno.synthesis.controller import by_turn, syntheses
from trimtab.controllers.eno.synthesis.reasons import ACTIVE

MOST_NAMED = 20

Samples = Iterator[tuple[Sequence[str], float]]


@compositions.sweep(every=60)
def watchdog(ctx: Context) -> None:
    if stuck := [str(each.key) for each, verdict in _judged(ctx) if verdict]:
        ctx.log.warning("Compositions are stuck", count=len(stuck), some=stuck[:MOST_NAMED])


@compositions.gauge(
    "eno_composition_health",
    "1 if the Composition is stuck, else 0",
    ["composition_name", "composition_namespace", "synthesizer_name"],
)
def health(reader: Reader) -> Samples:
    for each, stuck in _judged(reader):
        yield (each.name, each.namespace, each.spec.synthesizer.name), stuck


@compositions.gauge(
    "eno_compositions_stuck_reconciling_total",
    "Compositions that are stuck",
    ["synthesizer", "owner"],
)
def stuck_by_synthesizer(reader: Reader) -> Samples:
    owners = {each.name: each.annotations.get(keys.OWNER, "") for each in reader.list(Synthesizer)}
    counts = Counter(each.spec.synthesizer.name for each, stuck in _judged(reader) if stuck)
    for name in sorted(owners.keys() | counts.keys()):
        yield (name, owners.get(name, "")), counts[name]


@syntheses.gauge("eno_free_synthesis_slots", "Syntheses that could start now")
def free_slots(reader: Reader) -> Samples:
    active = reader.find(by_turn, ACTIVE, namespace="")
    yield (), reader.settings(EnoSettings).concurrency_limit - len(active)


def _judged(reader: Reader) -> Iterator[tuple[Composition, bool]]:
    threshold, now = reader.settings(EnoSettings).watchdog_threshold, datetime.now(UTC)
    for each in reader.list(Composition, namespace=""):
        yield each, is_stuck(each, threshold, now)
