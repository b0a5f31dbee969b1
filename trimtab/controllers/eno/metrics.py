"""Eno's counters and histograms, under its names. The gauges are in watchdog.py."""

from trimtab.controllers.eno.controller import compositions as _eno

_ENDING = ("synthesizer", "result")

PODS_CREATED = _eno.counter("eno_syntheses_total", "Synthesizer pods created")
POD_ENDINGS = _eno.counter("eno_synthesis_result_total", "Synthesizer pods removed", _ENDING)
POD_SECONDS = _eno.histogram(
    "eno_synthesis_duration_seconds",
    "The age of synthesizer pods at their removal",
    _ENDING,
    buckets=(0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600),
)
SCHEDULING_SECONDS = _eno.histogram(
    "eno_scheduling_latency_seconds",
    "Time taken by a scheduling decision that dispatched something",
    buckets=(0.1, 0.25, 0.5, 1, 5),
)
WAIT_SECONDS = _eno.histogram(
    "eno_composition_synthesis_wait_seconds",
    "Time from a Composition's creation to its first dispatch",
    buckets=(0.1, 0.5, 1, 5, 15, 60, 300, 900),
)
RECONCILE_SECONDS = _eno.histogram(
    "eno_reconciliation_duration_seconds",
    "Time taken to bring one resource into line",
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300),
)
ACTIONS = _eno.counter("eno_reconciliation_actions_total", "Writes to resources", ["action"])
SLICE_UPDATES = _eno.counter(
    "eno_resource_slice_status_update_total", "Writes to the status of ResourceSlices"
)
