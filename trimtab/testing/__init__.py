"""Test controllers against a real control plane. pytest finds the fixtures by itself."""

from trimtab.testing.cluster import Cluster
from trimtab.testing.faults import check_faults
from trimtab.testing.fleet import Fleet
from trimtab.testing.harness import Harness
from trimtab.testing.waiting import eventually

__all__ = ["Cluster", "Fleet", "Harness", "check_faults", "eventually"]
