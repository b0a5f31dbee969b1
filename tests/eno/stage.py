"""A control plane whose synthesizer pods are real processes, and fleets to run on it."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.eno.driver import HOME
from tests.support.proxy import Proxy
from trimtab.controllers.eno import portable
from trimtab.kube.builtin import Namespace
from trimtab.kube.transport import Transport
from trimtab.sandbox.control_plane import ControlPlane
from trimtab.sandbox.pods.settings import ProcessPods
from trimtab.sandbox.processes import stop_all
from trimtab.sandbox.programs import find_programs
from trimtab.testing import Fleet

SETTINGS = {
    "executor_image": "run/trimtab",
    "synthesizer_pod_namespace": HOME,
    "synthesizer_pod_service_account": "executor",
    "create_service_account": True,
}
IN_PLACE = {
    "installer_command": ["true"],
    "executor_command": [sys.executable, "-I", portable.__path__[0]],
}
"""Spares each pod the copying of a Python that it can see anyway."""
IMPATIENT = {"readiness_poll_interval": "200ms", "pod_timeout": "3m"}


def require_namespaces():
    trial = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "true"]
    result = subprocess.run(trial, capture_output=True, text=True)
    if result.returncode:
        pytest.skip(f"this machine forbids namespaces: {result.stderr.strip()}")


@contextmanager
def running_plane(logs, api_flags=None, host_paths=(), paths=()):
    require_namespaces()
    images = ["run/*", "docker.io/ubuntu:*"]
    pods = ProcessPods(
        images=images, paths=paths, host_paths=host_paths, backoff_seconds=2, sync_seconds=0.5
    )
    with tempfile.TemporaryDirectory() as state:
        plane = ControlPlane(find_programs(), Path(state), logs, api_flags, pods=pods)
        try:
            plane.start()
            plane.await_ready()
            plane.api.create(Namespace.kind, Namespace(metadata={"name": HOME}).to_json())
            yield plane
        finally:
            stop_all(plane.processes, grace=0)
            plane.stop()


class Fleets:
    """Runs one at a time, and keeps it for as long as tests ask for the same settings."""

    def __init__(self, plane, folders, base):
        self._plane, self._folders, self._base = plane, folders, base
        self._running, self._asked = ExitStack(), None

    def with_settings(self, workers=2, **settings):
        if self._asked != (workers, settings):
            self.close()
            self._fleet = self._running.enter_context(self._started(workers, settings))
            self._asked = workers, settings
        return self._fleet

    def close(self):
        self._asked = None
        self._running.close()

    @contextmanager
    def _started(self, workers, settings):
        config = {"lease": "4s", "controllers": {"eno": SETTINGS | self._base | settings}}
        folder = self._folders.mktemp("fleet")
        with Fleet(self._plane, folder, controllers=["eno"], config=config) as fleet:
            fleet.install()
            fleet.use_service_accounts()  # So every test also proves the RBAC.
            self.proxy = Proxy(Transport(str(fleet.kubeconfigs["worker"])), folder)
            self._running.callback(self.proxy.close)
            fleet.kubeconfigs["worker"] = self.proxy.kubeconfig
            fleet.start("webhook", "watch", *["worker"] * workers)
            fleet.await_serving()
            yield fleet
            said = fleet.log("worker") + fleet.log("watch") + fleet.log("webhook")
            assert "Traceback" not in said
            assert "is forbidden: User" not in said
