import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.standalone import notes
from tests.standalone.notes import Note
from trimtab import ConfigMap
from trimtab.testing import eventually

LOAD = f"--load={Path(notes.__file__)}"


def note(name, **spec):
    return {
        "apiVersion": Note.kind.api_version,
        "kind": "Note",
        "metadata": {"name": name},
        "spec": spec,
    }


def await_text(cluster, name, text):
    eventually(lambda: cluster.get(ConfigMap, name)["data"] == {"text": text}, 60)


class Run:
    def __init__(self, process, output):
        self.process, self._output = process, output

    @property
    def output(self):
        return self._output.read_text()

    def await_output(self, text, count=1):
        eventually(lambda: self.output.count(text) >= count or self.process.poll() is not None, 120)
        assert self.output.count(text) >= count, self.output

    def found(self, pattern):
        return re.search(pattern, self.output)[1]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, word):
        (found,) = (each for each in self.descendants() if word in " ".join(each.cmdline()))
        return found

    def refusal(self):
        """The one line after that which names the cluster."""
        assert self.process.wait(120) == 2, self.output
        named, refusal = self.output.splitlines()
        assert named.startswith("Running ")
        return refusal


@contextmanager
def running(directory, *arguments, env=None):
    output = directory / f"output-{len(list(directory.glob('output-*')))}"
    command = [sys.executable, "-P", "-m", "trimtab", "run", *map(str, arguments)]
    with output.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | (env or {}))
    try:
        yield Run(process, output)
    finally:
        process.kill()
        process.wait()
