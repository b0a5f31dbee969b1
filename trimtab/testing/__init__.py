"""Test controllers against the sandbox's real control plane.

Enable the fixtures with `pytest_plugins = ["trimtab.testing.plugin"]` in your conftest.py.
"""

from trimtab.testing.cluster import Cluster
from trimtab.testing.fleet import Fleet
from trimtab.testing.waiting import eventually

__all__ = ["Cluster", "Fleet", "eventually"]
