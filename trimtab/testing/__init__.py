"""Test controllers against a real control plane. pytest finds the fixtures by itself."""

from trimtab.testing.backend import Pass
from trimtab.testing.cluster import Cluster
from trimtab.testing.faults import check_faults
from trimtab.testing.fleet import Fleet
from trimtab.testing.harness import Harness
from trimtab.testing.round_trip import check_round_trip
from trimtab.testing.waiting import eventually
from trimtab.testing.writes import Write

__all__ = [
    "Cluster",
    "Fleet",
    "Harness",
    "Pass",
    "Write",
    "check_faults",
    "check_round_trip",
    "eventually",
]
