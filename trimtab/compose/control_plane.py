"""The sandbox's control plane, alone in a container. Its volume keeps the cluster."""

import shutil
from contextlib import ExitStack

import yaml

from trimtab.compose.volumes import CLUSTER, STATE, write_private
from trimtab.config.schema import Health
from trimtab.errors import ConfigError
from trimtab.roles.probes import serve_probes
from trimtab.roles.startup import stop_on_signals
from trimtab.sandbox.control_plane import ControlPlane
from trimtab.sandbox.processes import stop_all
from trimtab.sandbox.programs import find_programs

NAME, PORT = "control-plane", 6443
STOP_SECONDS = 3


def run_control_plane(host_port: int) -> None:
    """Until SIGTERM. If one of its programs exits then so do we, and Docker starts all again."""
    logs = STATE / "logs"
    shutil.rmtree(logs, ignore_errors=True)
    logs.mkdir()
    plane = ControlPlane(find_programs(), STATE, logs, port=PORT, public_name=NAME)
    with ExitStack() as cleanup:
        cleanup.callback(stop_all, plane.processes, STOP_SECONDS)
        plane.start()
        plane.await_ready()
        own = plane.kubeconfig.read_text()
        write_private(CLUSTER / "kubeconfig", _pointed_at(own, NAME, PORT))
        write_private(STATE / "host-kubeconfig", _pointed_at(own, "127.0.0.1", host_port))

        stop = stop_on_signals()
        serve_probes(Health(address="127.0.0.1:8081"), lambda: _answers(plane))
        print(f"The control plane is ready, and logs to {logs}. Pods are simulated.")
        while not stop.wait(1):
            for process in plane.processes:
                if process.exit_status is not None:
                    raise ConfigError(f"{process.role} exited: {process.last_words()}")


def _answers(plane: ControlPlane) -> bool:
    return plane.api.transport.send("GET", "/readyz", {}, None, 5).status == 200


def _pointed_at(kubeconfig: str, host: str, port: int) -> str:
    document = yaml.safe_load(kubeconfig)
    document["clusters"][0]["cluster"]["server"] = f"https://{host}:{port}"
    return yaml.safe_dump(document)
