"""A control plane for tests. `pytest_plugins` may name this module, to the same fixtures."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_trimtab import cluster, control_plane
from trimtab.sandbox.control_plane import ControlPlane
from trimtab.sandbox.processes import stop_all
from trimtab.sandbox.programs import find_programs

__all__ = ["cluster", "control_plane", "running_control_plane"]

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
