"""Trimtab's own roles as local processes, started through the CLI as users start them."""

import os
import secrets
import sys
import urllib.request
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from trimtab.config.options import Options
from trimtab.kube.kubeconfig import CONTEXT_VARIABLE
from trimtab.sandbox.pods.network import ClusterNetwork
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process, await_ready

# Each process gets listeners of its own, whatever the flags say.
_LISTENER_FLAGS = ("health-probe-bind-address", "metrics-bind-address", "webhook-url", "redis-url")
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Roles:
    def __init__(
        self,
        options: Options,
        kubeconfig: Path,
        redis_url: str,
        logs: Path,
        env: Mapping[str, str] | None = None,
    ) -> None:
        webhook, flower, metrics = free_port(), free_port(), free_port()
        password = secrets.token_hex(12)
        flags = {
            name: value for name, value in options.flags.items() if name not in _LISTENER_FLAGS
        }
        self.options = replace(options, flags=flags)
        self.webhook_url = f"https://127.0.0.1:{webhook}"
        self.flower_url = f"http://trimtab:{password}@127.0.0.1:{flower}/"
        self.metrics_url = f"http://127.0.0.1:{metrics}/metrics"
        self._webhook_metrics = f"127.0.0.1:{free_port()}"
        self.webhook_metrics_url = f"http://{self._webhook_metrics}/metrics"
        self.processes: list[Process] = []
        self.env = {
            **os.environ,
            **self.options.to_environment(),
            "KUBECONFIG": str(kubeconfig),
            CONTEXT_VARIABLE: "",
            "TRIMTAB_REDIS_URL": redis_url,
            "TRIMTAB_WEBHOOK__URL": self.webhook_url,
            "TRIMTAB_WEBHOOK__HOST": "127.0.0.1",
            "TRIMTAB_WEBHOOK__PORT": str(webhook),
            "TRIMTAB_METRICS__ADDRESS": f"127.0.0.1:{metrics}",
            "TRIMTAB_METRICS__SECURE": "false",
            "TRIMTAB_FLOWER__ADDRESS": f"127.0.0.1:{flower}",
            "TRIMTAB_FLOWER__PASSWORD": password,
            "TRIMTAB_HEALTH__READINESS_PATH": "/readyz",
            **(env or {}),
        }
        self._logs = logs
        self._probes = {"flower": f"http://127.0.0.1:{flower}/healthcheck"}
        self._readiness: dict[Process, str] = {}
        self._network: ClusterNetwork | None = None

    def run_workers_in(self, network: ClusterNetwork) -> None:
        """Workers that start from now on reach pods and Services as they would in a cluster.

        Of the host they reach only Redis, the API server, and what else the network admits.
        """
        network.admit(urlsplit(self.env["TRIMTAB_REDIS_URL"]).port or 6379)
        self._network = network

    def start(
        self, role: str, *arguments: str, env: Mapping[str, str] | None = None, name: str = ""
    ) -> Process:
        """The process and its log are called by `name`, if that is given in place of the role."""
        port, name = free_port(), name or role
        address = f"127.0.0.1:{port}"
        enter = []
        if self._network and role == "worker":
            self._network.publish(port)
            enter = self._network.enter
        siblings = sum(process.role == name for process in self.processes)
        own = {"TRIMTAB_HEALTH__ADDRESS": address}
        if siblings:
            own["TRIMTAB_METRICS__ADDRESS"] = "0"
        elif role == "webhook":
            own["TRIMTAB_METRICS__ADDRESS"] = self._webhook_metrics
        process = Process(
            name,
            [*enter, sys.executable, "-P", "-m", "trimtab", role, *arguments],
            self._logs / (f"{name}-{siblings + 1}.log" if siblings else f"{name}.log"),
            {**self.env, **own, **(env or {})},
        )
        self.processes.append(process)
        self._readiness[process] = self._probes.get(role, f"http://{address}/readyz")
        return process

    def start_stand_ins(self, port: int) -> None:
        if self._network:
            self._network.admit(port)
        command = [
            sys.executable,
            "-P",
            "-m",
            "trimtab.sandbox.dev_services",
            "127.0.0.1",
            str(port),
        ]
        process = Process("stand-ins", command, self._logs / "stand-ins.log", self.env)
        self.processes.append(process)
        self._readiness[process] = f"http://127.0.0.1:{port}/readyz"

    def is_ready(self, process: Process) -> bool:
        try:
            with _DIRECT.open(self._readiness[process], timeout=5):
                return True
        except OSError:
            return False

    def await_ready(self, *processes: Process) -> None:
        for process in processes or self.processes:
            await_ready(process.role, lambda: self.is_ready(process), [process])  # noqa: B023
