"""Linux namespaces that live as long as we hold them open, with no process or file of their own."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from trimtab.errors import TrimtabError


class NamespaceError(TrimtabError):
    pass


class Network:
    """A network namespace. With `as_root`, it comes in a user namespace where we are root."""

    def __init__(self, programs: Mapping[str, Path], *, as_root: bool = False) -> None:
        self._programs = programs
        kinds = ["user", "net"] if as_root else ["net"]
        flags = ["--net", "--map-root-user"] if as_root else ["--net"]
        command = [str(programs["unshare"]), *flags, "/bin/sh", "-c", "echo; read _"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as maker:
            assert maker.stdout
            if not maker.stdout.readline():
                raise NamespaceError(maker.communicate()[1].strip())
            self._held = {k: os.open(f"/proc/{maker.pid}/ns/{k}", os.O_RDONLY) for k in kinds}

    def path(self, kind: str = "net") -> str:
        return path_of(self._held[kind])

    @property
    def enter(self) -> list[str]:
        """Put this before a command to run it inside."""
        flags = [f"--{kind}={self.path(kind)}" for kind in self._held]
        return [str(self._programs["nsenter"]), "--preserve-credentials", *flags, "--"]

    def configure(self, *lines: str) -> None:
        run([*self.enter, self._programs["ip"], "-batch", "-"], "\n".join(lines))

    def close(self) -> None:
        while self._held:
            os.close(self._held.popitem()[1])


def path_of(descriptor: int) -> str:
    """A short path by which our other processes can open what we hold open."""
    return f"/proc/{os.getpid()}/fd/{descriptor}"


def run(command: Sequence[str | Path], text: str = "", pass_fds: Sequence[int] = ()) -> None:
    result = subprocess.run(command, input=text, capture_output=True, text=True, pass_fds=pass_fds)
    if result.returncode:
        raise NamespaceError(" ".join(result.stderr.split()))
