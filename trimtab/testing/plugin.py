"""pytest fixtures."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from trimtab.sandbox.control_plane import ControlPlane
from trimtab.sandbox.processes import stop_all
from trimtab.sandbox.programs import find_programs
from trimtab.testing.cluster import Cluster

_TMPFS = Path("/dev/shm")


@contextmanager
def running_control_plane(logs: Path, **api_flags: object) -> Iterator[ControlPlane]:
    with tempfile.TemporaryDirectory(dir=_TMPFS if _TMPFS.is_dir() else None) as state:
        flags = {name.replace("_", "-"): value for name, value in api_flags.items()}
        plane = ControlPlane(find_programs(), Path(state), logs, flags)
        try:
            plane.start()
            plane.await_ready()
            yield plane
        finally:
            stop_all(plane.processes, grace=0)


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ControlPlane]:
    """etcd, the API server, the controller manager, the scheduler, and simulated pods."""
    with running_control_plane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture
def cluster(control_plane: ControlPlane) -> Cluster:
    """A new namespace."""
    return Cluster.in_new_namespace(control_plane.api)
