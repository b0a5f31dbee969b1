"""The pytest plugin.

Every run of pytest imports it, in every project. Inside `trimtab` it would bring the SDK along.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from trimtab.sandbox.control_plane import ControlPlane
    from trimtab.testing.cluster import Cluster


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory: pytest.TempPathFactory) -> "Iterator[ControlPlane]":
    """etcd, the API server, the controller manager, the scheduler, and simulated pods."""
    from trimtab.testing.plugin import running_control_plane

    with running_control_plane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture
def cluster(control_plane: "ControlPlane") -> "Cluster":
    """A new namespace."""
    from trimtab.testing.cluster import Cluster

    return Cluster.in_new_namespace(control_plane.api)
