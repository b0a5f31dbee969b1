"""The real JobSet and KubeRay operators as contenders. Only their listeners and Leases are set."""

import os
import socket
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import yaml

from benchmarks.contenders import Contender, Start, program
from benchmarks.stage import Scene
from trimtab import JSON
from trimtab.sandbox.ports import free_port

_SHARED = Path(__file__).parents[2] / "shared" / "upstream"


class Operator(NamedTuple):
    name: str
    variable: str
    """Of the environment. It holds the path of the program."""
    folder: str
    arguments: Callable[[Scene], list[str]]

    def crds(self) -> list[JSON]:
        """None, unless upstream's files lie where `make test-upstream` looks for them."""
        paths = sorted((_SHARED / self.folder / "crds").glob("*.yaml"))
        return [yaml.load(path.read_text(), yaml.CSafeLoader) for path in paths]

    def contender(self) -> Contender | None:
        if not (given := os.environ.get(self.variable)):
            reason = f"{self.variable} does not name a build of it"
        elif [name for _, name in socket.if_nameindex()] != ["lo"]:
            reason = "it runs only where there is no route out, so use `make bench`"
        elif not os.access(given, os.X_OK):
            raise SystemExit(f"{self.variable}: {given} is not a program")
        else:
            return partial(self._run, Path(given).absolute())
        print(f"Skipping {self.name}: {reason}.", file=sys.stderr)
        return None

    def _run(self, path: Path, scene: Scene) -> AbstractContextManager[Start]:
        return program(scene, "operator", [path, *self.arguments(scene)], env={})


def _loopback() -> str:
    return f"127.0.0.1:{free_port()}"


def _jobset_arguments(scene: Scene) -> list[str]:
    """Its webhook server is never called, but it does not start without a certificate."""
    directory, state = scene.stage.new_directory(), scene.stage.plane.kubeconfig.parent
    for suffix in ("crt", "key"):
        (directory / f"tls.{suffix}").write_bytes((state / f"server.{suffix}").read_bytes())
    config = {
        "apiVersion": "config.jobset.x-k8s.io/v1alpha1",
        "kind": "Configuration",
        "internalCertManagement": {"enable": False},
        "webhook": {"host": "127.0.0.1", "port": free_port(), "certDir": str(directory)},
        "metrics": {"bindAddress": "0"},
        "health": {"healthProbeBindAddress": _loopback()},
        "leaderElection": {"leaderElect": True, "resourceNamespace": scene.cluster.namespace},
    }
    path = directory / "operator.yaml"
    path.write_text(yaml.safe_dump(config))
    return [f"--config={path}"]


def _kuberay_arguments(scene: Scene) -> list[str]:
    return [
        f"--metrics-addr={_loopback()}",
        f"--health-probe-bind-address={_loopback()}",
        f"--leader-election-namespace={scene.cluster.namespace}",
    ]


JOBSET = Operator("the JobSet operator", "JOBSET_OPERATOR", "jobset", _jobset_arguments)
KUBERAY = Operator("KubeRay", "KUBERAY_OPERATOR", "kuberay", _kuberay_arguments)
