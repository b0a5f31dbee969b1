"""One run of a container: its command as PID 1 under bubblewrap, with no capabilities."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from trimtab.sandbox.pods.output import Output
from trimtab.sandbox.pods.references import CannotRun
from trimtab.sandbox.pods.relay import in_background

_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-uts", "--unshare-ipc"),
    *("--as-pid-1", "--new-session", "--die-with-parent", "--cap-drop", "ALL"),
)
_ENTER = Path(__file__).with_name("enter.py")


@dataclass(frozen=True)
class Launch:
    enter_network: Sequence[str]
    bubblewrap: Path
    options: Sequence[str]
    command: Sequence[str]
    environment: Mapping[str, str]
    directory: str


class ContainerProcess:
    """Returns once the command is running or has run, and raises `CannotRun` if it never did."""

    def __init__(self, launch: Launch, output: Output) -> None:
        self._launch = launch
        variables = [word for pair in launch.environment.items() for word in ("--setenv", *pair)]
        words = [*_ISOLATION, *launch.options, *variables, "--chdir", launch.directory]
        if any("\0" in word for word in (*words, *launch.command)):
            raise CannotRun("the command, a variable or a path holds a NUL byte")
        reader, writer = os.pipe()
        self._reports = os.fdopen(reader)
        try:
            self._popen = self._spawn(words, writer)
        except OSError as error:
            self._reports.close()
            raise CannotRun(f"exec: {error.strerror}") from None
        finally:
            os.close(writer)
        self._collector = in_background(output.collect, self._popen.stdout)
        self._pid: int = json.loads(self._reports.readline() or "{}").get("child-pid", 0)
        while not self._has_started():
            if self._popen.poll() is not None:
                # bubblewrap reports an exit code only for a command that it could start.
                if "exit-code" in self._reports.read():
                    return
                self.wait()
                raise CannotRun(output.last(1).decode(errors="replace").strip())
            time.sleep(0.005)

    def _spawn(self, words: Sequence[str], reports: int) -> subprocess.Popen[bytes]:
        # Not on the command line, where other users could read a Secret in the environment.
        with tempfile.TemporaryFile() as arguments:
            arguments.write(b"".join(os.fsencode(word) + b"\0" for word in words))
            arguments.seek(0)
            files = ["--args", str(arguments.fileno()), "--json-status-fd", str(reports)]
            launch = self._launch
            return subprocess.Popen(
                [*launch.enter_network, launch.bubblewrap, *files, "--", *launch.command],
                env={},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[arguments.fileno(), reports],
            )

    def _has_started(self) -> bool:
        try:
            return not Path(f"/proc/{self._pid}/exe").samefile(self._launch.bubblewrap)
        except OSError:
            return False

    def wait(self) -> int:
        """The exit code, once all its output is in. Call it from one thread."""
        code = self._popen.wait()
        self._collector.join()
        self._reports.close()
        assert self._popen.stdout
        self._popen.stdout.close()
        return code if code >= 0 else 128 - code

    def signal(self, number: int) -> None:
        if self._popen.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self._pid, number)

    def execute(self, command: Sequence[str], seconds: float | None) -> tuple[int, str]:
        """Run another command in the container. Returns its exit code and the start of its text."""
        request = {
            "pid": self._pid,
            "command": command,
            "environment": self._launch.environment,
            "directory": self._launch.directory,
            "seconds": seconds,
        }
        result = subprocess.run(
            [sys.executable, "-I", "-S", _ENTER],
            input=json.dumps(request).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return result.returncode, result.stdout.decode(errors="replace").strip()
