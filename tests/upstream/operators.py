"""Runs an upstream operator's own binary against the sandbox."""

import base64
import os
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from trimtab.admission.certificates import issue, new_authority
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process, await_ready, stop_all


def binary(variable):
    """The program that this environment variable names. Skips the test if it must not run."""
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name a build of the operator")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("an operator runs only where there is no route out: use `make test-upstream`")
    path = Path(os.environ[variable]).absolute()
    assert os.access(path, os.X_OK), f"{variable}: {path} is not a program"
    return path


def loopback():
    return f"127.0.0.1:{free_port()}"


class Operator:
    """Use it in a `with` block. It can be started and stopped any number of times.

    It has the administrator's credentials, and of our environment only `env`.
    """

    def __init__(self, program, arguments, plane, directory, env=None):
        self._program, self._arguments, self._directory = program, arguments, directory
        self._env = {"KUBECONFIG": str(plane.kubeconfig), **(env or {})}
        self._starts = 0
        self.process = None

    def start(self):
        assert not self.is_running
        self._starts += 1
        log = self._directory / f"{self._program.name}-{self._starts}.log"
        command = [self._program, *self._arguments]
        self.process = Process(self._program.name, command, log, self._env)
        return self

    def stop(self):
        """As the kubelet would."""
        if self.process:
            stop_all([self.process], grace=30)

    @property
    def is_running(self):
        return self.process is not None and self.process.exit_status is None

    @property
    def log(self):
        """Since it was last started."""
        return self.process.log.read_text()

    @property
    def is_working(self):
        """With leader election, it starts its workers only once it holds the Lease."""
        return "Starting workers" in self.log

    def await_working(self):
        await_ready(self._program.name, lambda: self.is_working, [self.process])

    def await_candidacy(self):
        def asks():
            return "attempting to acquire leader lease" in self.log.lower()

        await_ready(self._program.name, asks, [self.process])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.kill()


class ServingCertificate:
    """For an operator's webhook server, which the API server reaches on loopback."""

    def __init__(self, name, directory):
        now, day, self._port = datetime.now(UTC), timedelta(days=1), free_port()
        self._authority = new_authority(name, now, day)
        pair = issue(self._authority, name, now, day, hosts=["127.0.0.1"])
        (directory / "tls.crt").write_bytes(pair.certificate_pem)
        (directory / "tls.key").write_bytes(pair.key_pem)
        self.settings = {"host": "127.0.0.1", "port": self._port, "certDir": str(directory)}

    def client_config(self, path):
        return {
            "url": f"https://127.0.0.1:{self._port}{path}",
            "caBundle": base64.b64encode(self._authority.certificate_pem).decode(),
        }
