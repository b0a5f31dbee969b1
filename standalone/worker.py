"""Looks after the worker as a kubelet would.

It has a process of its own, so a reconcile that crashes or hangs stops no other role.
"""

import os
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from trimtab.config.options import Options
from trimtab.config.schema import Health
from trimtab.errors import ConfigError
from trimtab.logs import log
from trimtab.roles.children import spawn
from trimtab.sandbox.ports import free_port

POLL_SECONDS = 1
STARTUP_POLL_SECONDS = 0.1
PROBE_SECONDS = 5
MAX_RESTART_PAUSE_SECONDS = 30


class Worker:
    def __init__(self, health: Health, ready: threading.Event) -> None:
        self._health = health
        self._ready = ready
        self._port = free_port()
        self._start()

    def supervise(self, stop: threading.Event, grace: float) -> None:
        """Returns after `stop` is set, once the worker has finished its reconciles."""
        pause = 0.0
        while not stop.wait(POLL_SECONDS if self._ready.is_set() else STARTUP_POLL_SECONDS):
            if (status := self._process.poll()) is None:
                self._probe()
                continue
            if not self._ready.is_set():
                raise ConfigError(f"the worker could not start, and exited with status {status}")
            has_lasted = time.monotonic() - self._started_at > MAX_RESTART_PAUSE_SECONDS
            pause = 0 if has_lasted else min(2 * pause + 1, MAX_RESTART_PAUSE_SECONDS)
            log.error("the worker exited, and will be started again", status=status, after=pause)
            if not stop.wait(pause):
                self._start()
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace)
        self._process.kill()

    def _start(self) -> None:
        self._process = spawn(
            [sys.executable, "-P", "-m", "tasks", "worker", "threads"],
            {**os.environ, **_with_probes_at(f"127.0.0.1:{self._port}")},
        )
        self._started_at = self._alive_at = time.monotonic()

    def _probe(self) -> None:
        if not self._ready.is_set() and self._passes(self._health.readiness_path):
            self._ready.set()
        if self._passes(self._health.liveness_path):
            self._alive_at = time.monotonic()
        elif time.monotonic() - self._alive_at > self._health.stalled_after:
            log.error("the worker is not live, and is being killed")
            self._process.kill()

    def _passes(self, path: str) -> bool:
        probe = HTTPConnection("127.0.0.1", self._port, timeout=PROBE_SECONDS)
        with suppress(OSError, HTTPException), closing(probe):
            probe.request("GET", path)
            return probe.getresponse().status == HTTPStatus.OK
        return False


def _with_probes_at(address: str) -> dict[str, str]:
    """As a flag, since one that this process was given would overrule a variable."""
    options = Options.from_environment()
    flags = {**options.flags, "health-probe-bind-address": address}
    return replace(options, flags=flags).to_environment()
