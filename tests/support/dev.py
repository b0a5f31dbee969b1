"""Runs `trimtab dev` as a user does."""

import json
import subprocess
from contextlib import contextmanager

import psutil

from trimtab.testing import eventually

COMPLETED = "Demo: JobSet default/demo Completed"
# Over a dozen processes start at once, while other tests compete for the same cores.
PATIENCE_SECONDS = 420


class RunningDev:
    def __init__(self, process, directory, output):
        self.process, self.directory, self._output = process, directory, output

    @property
    def output(self):
        return self._output.read_text()

    @property
    def summary(self):
        return json.loads((self.directory / "sandbox.json").read_text())

    def await_output(self, text):
        def is_said_or_over():
            assert text in self.output or self.process.poll() is not None, self.output
            return True

        eventually(is_said_or_over, PATIENCE_SECONDS)
        assert text in self.output

    def pids(self, role):
        return [each["pid"] for each in self.summary["processes"] if each["role"] == role]

    def stop(self, number):
        """Returns the exit status, and any descendants that are still alive."""
        descendants = psutil.Process(self.process.pid).children(recursive=True)
        self.process.send_signal(number)
        return self.process.wait(60), [each for each in descendants if each.is_running()]


@contextmanager
def running_dev(program, cwd, *arguments, **popen):
    output = cwd / "output"
    with output.open("w") as file:
        command = [program, "dev", "--dir", "box", *arguments]
        process = subprocess.Popen(command, cwd=cwd, stdout=file, stderr=file, **popen)
    try:
        yield RunningDev(process, cwd / "box", output)
    finally:
        process.kill()
        process.wait()
