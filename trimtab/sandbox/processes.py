"""Child processes that log to a file and never outlive us."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from trimtab.errors import ConfigError, KnownError
from trimtab.roles.children import spawn


class Process:
    def __init__(
        self,
        role: str,
        command: Sequence[str | Path],
        log: Path,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.role = role
        self.log = log
        self._command = command
        self._env = env
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as output:
            self._popen = spawn(self._command, self._env, output)
        self.started_at = time.monotonic()

    @property
    def pid(self) -> int:
        return self._popen.pid

    @property
    def exit_status(self) -> int | None:
        return self._popen.poll()

    def signal(self, number: int) -> None:
        self._popen.send_signal(number)

    def kill(self) -> None:
        """End it at once, with any children of its own."""
        if self.exit_status is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self._popen.wait()

    def wait(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(seconds)
        return self.exit_status

    def last_words(self) -> str:
        lines = self.log.read_text(errors="replace").strip().splitlines()
        return f"{lines[-1][:300] if lines else 'no output'} (see {self.log})"


def stop_all(processes: Iterable[Process], grace: float) -> None:
    running = list(processes)
    for process in running:
        process.signal(signal.SIGTERM)
    deadline = time.monotonic() + grace
    for process in running:
        process.wait(max(deadline - time.monotonic(), 0))
        process.kill()


def await_ready(
    what: str, is_ready: Callable[[], object], needs: Iterable[Process], seconds: float = 120
) -> None:
    """Poll, and fail at once if one of the processes that it `needs` exits."""
    deadline = time.monotonic() + seconds
    needed = list(needs)
    while True:
        with suppress(KnownError, OSError):
            if is_ready():
                return
        for process in needed:
            if process.exit_status is not None:
                raise ConfigError(f"{process.role} exited: {process.last_words()}")
        if time.monotonic() > deadline:
            raise ConfigError(f"{what} was not ready in {seconds:g} s; see {needed[0].log.parent}")
        time.sleep(0.05)
