import os
import subprocess
from unittest import mock

import pytest

from tests.pods.driver import Pods
from trimtab import Pod
from trimtab.sandbox.control_plane import ControlPlane
from trimtab.sandbox.pods.settings import ProcessPods
from trimtab.sandbox.programs import find_programs
from trimtab.testing.cluster import Cluster


@pytest.fixture(scope="package", autouse=True)
def namespaces():
    trial = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "true"]
    result = subprocess.run(trial, capture_output=True, text=True)
    if result.returncode:
        pytest.skip(f"this machine forbids namespaces: {result.stderr.strip()}")


@pytest.fixture(scope="package")
def tools(tmp_path_factory):
    """A folder that pods are shown, which happens to hold the sandbox's own state."""
    folder = tmp_path_factory.mktemp("tools")
    for name in ("bin", "state"):
        (folder / name).mkdir()
    (folder / "bin" / "greet").write_text("#!/bin/sh\necho hello from the host\n")
    (folder / "bin" / "greet").chmod(0o755)
    return folder


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="package")
def plane(namespaces, tools, shared, tmp_path_factory):
    settings = ProcessPods(
        images=["run/*"], paths=[tools], host_paths=[shared], backoff_seconds=1, sync_seconds=0.2
    )
    logs = tmp_path_factory.mktemp("logs")
    plane = ControlPlane(find_programs(), tools / "state", logs, pods=settings)
    try:
        with mock.patch.dict(os.environ, ONLY_ON_THE_HOST="1"):
            plane.start()
        plane.await_ready()
        yield plane
    finally:
        plane.stop()
    assert "Traceback" not in (logs / "node.log").read_text()


@pytest.fixture
def pods(plane, tmp_path_factory):
    cluster = Cluster.in_new_namespace(plane.api)
    yield Pods(plane, cluster, tmp_path_factory.getbasetemp() / "kubectl")
    plane.api.request("DELETE", Pod.kind.path(cluster.namespace), {"gracePeriodSeconds": 0})
