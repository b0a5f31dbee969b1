"""Eno's metrics, under its names."""

from collections import Counter
from collections.abc import Iterator, Sequence

from trimtab import Reader
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Synthesizer
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.watchdog import with_stuck_state

_ENDING = ("synthesizer", "result")

PODS_CREATED = compositions.counter("eno_syntheses_total", "Synthesizer pods created")
POD_ENDINGS = compositions.counter(
    "eno_synthesis_result_total", "Synthesizer pods removed", _ENDING
)
POD_SECONDS = compositions.histogram(
    "eno_synthesis_duration_seconds",
    "The age of synthesizer pods at their removal",
    _ENDING,
    buckets=(0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600),
)
SCHEDULING_SECONDS = compositions.histogram(
    "eno_scheduling_latency_seconds",
    "Time taken by a scheduling decision that dispatched something",
    buckets=(0.1, 0.25, 0.5, 1, 5),
)
WAIT_SECONDS = compositions.histogram(
    "eno_composition_synthesis_wait_seconds",
    "Time from a Composition's creation to its first dispatch",
    buckets=(0.1, 0.5, 1, 5, 15, 60, 300, 900),
)
RECONCILE_SECONDS = compositions.histogram(
    "eno_reconciliation_duration_seconds",
    "Time taken to bring one resource into line",
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300),
)
ACTIONS = compositions.counter(
    "eno_reconciliation_actions_total", "Writes to resources", ["action"]
)
SLICE_UPDATES = compositions.counter(
    "eno_resource_slice_status_update_total", "Writes to the status of ResourceSlices"
)
FILTER_ERRORS = compositions.counter(
    "eno_resource_filter_eval_errors_total", "Resources for which the filter gave no boolean"
)


Samples = Iterator[tuple[Sequence[str], float]]


@compositions.gauge(
    "eno_composition_health",
    "1 if the Composition is stuck, else 0",
    ["composition_name", "composition_namespace", "synthesizer_name"],
)
def health(reader: Reader) -> Samples:
    for each, stuck in with_stuck_state(reader):
        yield (each.name, each.namespace, each.spec.synthesizer.name), stuck


@compositions.gauge(
    "eno_compositions_stuck_reconciling_total",
    "Compositions that are stuck",
    ["synthesizer", "owner"],
)
def stuck_by_synthesizer(reader: Reader) -> Samples:
    owners = {each.name: each.annotations.get(keys.OWNER, "") for each in reader.list(Synthesizer)}
    counts = Counter(
        each.spec.synthesizer.name for each, stuck in with_stuck_state(reader) if stuck
    )
    for name in sorted(owners.keys() | counts.keys()):
        yield (name, owners.get(name, "")), counts[name]
