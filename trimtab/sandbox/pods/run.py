"""Looks after a container for one run: its hooks, its probes, and stopping it gracefully."""

import signal
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from trimtab.kube.codec import JSON
from trimtab.sandbox.pods.actions import attempt
from trimtab.sandbox.pods.environment import expand
from trimtab.sandbox.pods.process import ContainerProcess
from trimtab.sandbox.pods.recorder import Recorder
from trimtab.sandbox.pods.relay import in_background
from trimtab.sandbox.pods.shared_state import SharedState

MIN_GRACE_SECONDS = 2
"""What a kubelet leaves between SIGTERM and SIGKILL, however long the preStop hook took."""


class Run:
    def __init__(
        self,
        spec: JSON,
        variables: Mapping[str, str],
        process: ContainerProcess,
        shared: SharedState,
        events: Recorder,
    ) -> None:
        self._spec = spec
        self._name = spec["name"]
        self._variables = variables
        self._process = process
        self._shared = shared
        self._events = events
        self._exited = False
        self._deadline: float | None = None
        self.unhealthy = False
        """Whether it was stopped for failing a probe or hook."""

    def supervise(self, must_stop: Callable[[], bool]) -> int:
        """Returns the exit code."""
        in_background(self._check_health)
        in_background(self._stop_when, must_stop)
        code = self._process.wait()
        self._exited = True
        self._shared.wake()
        return code

    def _check_health(self) -> None:
        began = time.monotonic()
        if problem := self._hook("postStart"):
            self._events.warning("FailedPostStartHook", f"PostStartHook failed: {problem}")
            return self._condemn("postStart hook", {})
        if probe := self._spec.get("startupProbe"):
            verdict = next(self._verdicts("Startup", probe, began), None)
            if not verdict:
                return self._condemn("startup probe", probe)
        readiness = self._spec.get("readinessProbe")
        self._post(started=True, ready=not readiness)
        if readiness:
            in_background(self._follow_readiness, readiness, began)
        probe = self._spec.get("livenessProbe")
        if probe and False in self._verdicts("Liveness", probe, began):
            self._condemn("liveness probe", probe)
        return None

    def _follow_readiness(self, probe: JSON, began: float) -> None:
        for verdict in self._verdicts("Readiness", probe, began):
            self._post(ready=verdict)

    def _verdicts(self, kind: str, probe: JSON, began: float) -> Iterator[bool]:
        """One whenever a threshold is met, until the container exits."""
        if "exec" in probe:
            command = [expand(word, self._variables) for word in probe["exec"]["command"]]
            probe = probe | {"exec": {"command": command}}
        due = began + probe.get("initialDelaySeconds", 0)
        passes = failures = 0
        while not self._shared.wait(lambda: self._exited, due - time.monotonic()):
            due = time.monotonic() + probe["periodSeconds"]
            problem = self._attempt(probe, probe["timeoutSeconds"])
            if self._exited:
                return
            if problem:
                self._events.warning("Unhealthy", f"{kind} probe failed: {problem}")
            passes, failures = (0, failures + 1) if problem else (passes + 1, 0)
            if passes >= probe["successThreshold"] or failures >= probe["failureThreshold"]:
                yield not problem

    def _post(self, **changes: Any) -> None:
        with self._shared.exclusively():
            if not self._exited:
                self._shared.post_container(self._name, **changes)

    def _condemn(self, check: str, probe: JSON) -> None:
        if self._exited or self._shared.stopping:
            return
        self._events.normal("Killing", f"Container {self._name} failed {check}")
        usual: int = self._shared.pod.spec["terminationGracePeriodSeconds"]
        self._deadline = time.monotonic() + probe.get("terminationGracePeriodSeconds", usual)
        self.unhealthy = True
        self._shared.wake()

    def _stop_when(self, must_stop: Callable[[], bool]) -> None:
        self._shared.wait(lambda: self._exited or self.unhealthy or must_stop())
        if self._exited:
            return
        if not self.unhealthy:
            self._events.normal("Killing", f"Stopping container {self._name}")
        hook = in_background(self._pre_stop)
        while hook.is_alive() and self._has_grace():
            hook.join(0.1)
        self._process.signal(signal.SIGTERM)
        self._shared.wait(lambda: self._exited, MIN_GRACE_SECONDS)
        while self._has_grace():
            self._shared.wait(lambda: self._exited, 0.1)
        self._process.signal(signal.SIGKILL)

    def _has_grace(self) -> bool:
        """Asked again and again, because a second deletion can shorten it."""
        deadline = min(filter(None, [self._deadline, self._shared.deadline]))
        return not self._exited and time.monotonic() < deadline

    def _pre_stop(self) -> None:
        if problem := self._hook("preStop"):
            self._events.warning("FailedPreStopHook", f"PreStopHook failed: {problem}")

    def _hook(self, name: str) -> str | None:
        action = self._spec.get("lifecycle", {}).get(name)
        problem = self._attempt(action, None) if action else None
        return None if self._exited else problem

    def _attempt(self, action: JSON, seconds: float | None) -> str | None:
        return attempt(action, self._spec, self._process, self._shared.state.address, seconds)
