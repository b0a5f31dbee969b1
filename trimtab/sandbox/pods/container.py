"""Runs one container again and again, for as long as its restart policy says."""

import secrets
import time
from collections.abc import Mapping

from trimtab.errors import TrimtabError
from trimtab.kube.codec import JSON
from trimtab.kube.conditions import timestamp
from trimtab.logs import log
from trimtab.sandbox.pods.output import Output
from trimtab.sandbox.pods.pod_sandbox import PodSandbox
from trimtab.sandbox.pods.process import ContainerProcess, Launch
from trimtab.sandbox.pods.recorder import Recorder
from trimtab.sandbox.pods.references import CannotRun
from trimtab.sandbox.pods.relay import in_background
from trimtab.sandbox.pods.run import Run
from trimtab.sandbox.pods.shared_state import SharedState
from trimtab.sandbox.pods.status import MAX_BACKOFF_SECONDS, backoff, restarts

START_ERROR = 128
_FALLBACK_LINES, _FALLBACK_BYTES = 80, 2048


class Container:
    def __init__(
        self, spec: JSON, policy: str, sandbox: PodSandbox, shared: SharedState, events: Recorder
    ) -> None:
        self.name: str = spec["name"]
        self.outputs: list[Output] = []
        """Of the last two runs."""
        self.done = False
        self._spec = spec
        self._policy = policy
        self._sandbox = sandbox
        self._shared = shared
        self._events = events
        self._must_stop = False
        in_background(self._supervise)

    def stop(self) -> None:
        """Call it once the board has a deadline, and then wait until it is `done`."""
        self._must_stop = True
        self._shared.wake()

    def _supervise(self) -> None:
        try:
            self._run_until_done()
        except Exception as error:
            log.exception("cannot run a container", pod=str(self._shared.pod.key), name=self.name)
            self._shared.post(failure=("SandboxError", f"container {self.name}: {error!r}"))
            self._shared.stop_within(0)
        self.done = True
        self._shared.wake()

    def _run_until_done(self) -> None:
        shared, exits = self._shared, 0
        while prepared := self._prepare():
            began = time.monotonic()
            ended, unhealthy = self._run_once(*prepared)
            stopped = {"running": None, "started": False, "ready": False}
            again = restarts(self._policy, ended["exitCode"] or unhealthy)
            if shared.stopping or not again:
                return shared.post_container(self.name, terminated=ended, **stopped)
            if time.monotonic() - began > 2 * MAX_BACKOFF_SECONDS:
                exits = 0
            pause = backoff(exits, self._sandbox.node.settings.backoff_seconds)
            exits += 1
            message = f"back-off {pause:g}s restarting failed container={self.name}"
            waiting = {"reason": "CrashLoopBackOff", "message": message} if pause else None
            shared.post_container(self.name, previous=ended, waiting=waiting, **stopped)
            if pause:
                self._events.warning("BackOff", f"Back-off restarting failed container {self.name}")
                shared.wait(lambda: shared.stopping, pause)
        return None

    def _prepare(self) -> tuple[Launch, Mapping[str, str]] | None:
        """Waits for whatever is missing. Returns nothing if the pod stops first."""
        while not self._shared.stopping:
            try:
                return self._sandbox.launch(self._shared.pod, self._spec)
            except (TrimtabError, OSError, ValueError) as error:
                commanded = "command" in self._spec or "args" in self._spec
                reason = "CreateContainerConfigError" if commanded else "CreateContainerError"
                waiting = {"reason": reason, "message": str(error)}
                self._shared.post_container(self.name, waiting=waiting)
                self._events.warning("Failed", f"Error: {error}")
            self._shared.wait(
                lambda: self._shared.stopping, self._sandbox.node.settings.sync_seconds
            )
        return None

    def _run_once(self, launch: Launch, variables: Mapping[str, str]) -> tuple[JSON, bool]:
        """How it ended, and whether we ended it for being unhealthy."""
        id, began, output = f"sandbox://{secrets.token_hex(16)}", timestamp(), Output()
        count = self._shared.container(self.name).restarts + bool(self.outputs)
        ended = {"containerID": id, "startedAt": began}
        try:
            process = ContainerProcess(launch, output)
        except CannotRun as error:
            message = f"failed to start container {self.name}: {error}".replace("bwrap: ", "")
            self._events.warning("Failed", f"Error: {message}")
            self.outputs = [*self.outputs[-1:], Output.empty()]
            self._shared.post_container(self.name, id=id, restarts=count)
            failure = {"exitCode": START_ERROR, "reason": "StartError", "message": message}
            return ended | failure | {"finishedAt": timestamp()}, False

        self.outputs = [*self.outputs[-1:], output]
        running = {"startedAt": began}
        self._shared.post_container(self.name, id=id, restarts=count, running=running, waiting=None)
        self._events.normal("Started", f"Started container {self.name}")
        run = Run(self._spec, variables, process, self._shared, self._events)
        code = run.supervise(lambda: self._must_stop)
        outcome = {"exitCode": code, "reason": "Error" if code else "Completed"}
        if message := self._last_words(code, output):
            outcome["message"] = message
        return ended | outcome | {"finishedAt": timestamp()}, run.unhealthy

    def _last_words(self, code: int, output: Output) -> str:
        words = self._sandbox.termination_message(self._spec)
        if code and not words and self._spec["terminationMessagePolicy"] == "FallbackToLogsOnError":
            words = output.last(_FALLBACK_LINES)[-_FALLBACK_BYTES:]
        return words.decode(errors="replace")
