"""Finds refusals by RBAC in the roles' logs, so that `trimtab dev` can tell of them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from trimtab.errors import ApiError
from trimtab.logs.escapes import printable
from trimtab.sandbox.processes import Process
from trimtab.spec.permissions import remedy

_CONTROLLER = re.compile(r'\b(controller|hook)(?:=|": ")([\w.-]+)')


class Refusals:
    def __init__(self) -> None:
        self._read_up_to: dict[Path, int] = {}
        self._told: set[str] = set()

    def news(self, processes: Iterable[Process]) -> Iterator[str]:
        """Each once, however often its request is retried."""
        for process in processes:
            for line in self._new_lines(process.log):
                if "is forbidden" in line and (advice := _advice(line)):
                    named = _CONTROLLER.search(line)
                    who = " ".join(named.groups()) if named else f"the {process.role} role"
                    if (news := f"RBAC refused a request of {who}: {advice}") not in self._told:
                        self._told.add(news)
                        yield printable(f"{news}. See {process.log}")

    def start_over(self, processes: Iterable[Process]) -> None:
        """What the code from before was refused is no news."""
        list(self.news(processes))
        self._told.clear()

    def _new_lines(self, log: Path) -> list[str]:
        try:
            with log.open("rb") as file:
                file.seek(start := self._read_up_to.get(log, 0))
                whole, newline, _ = file.read().rpartition(b"\n")
        except FileNotFoundError:
            return []
        self._read_up_to[log] = start + len(whole + newline)
        return whole.decode(errors="replace").splitlines()


def _advice(line: str) -> str:
    advice = remedy(ApiError(line.replace('\\"', '"')))
    return advice.removeprefix("; ").removesuffix(", and install it again")
