"""`trimtab status --watch`: one look after another, through any outage."""

import shutil
import time
from collections.abc import Iterator, Mapping
from datetime import datetime

from trimtab.errors import KnownError
from trimtab.inspection.connections import Connections
from trimtab.inspection.lag import events_behind
from trimtab.inspection.status import Status, fleet_status

PAUSE_SECONDS = 2
LAG_SECONDS = 30
"""Measuring lag opens a watch for every stream, so while there is none it is done seldom."""
_HOME, _ERASE_BELOW = "\x1b[H", "\x1b[J"


def statuses(connections: Connections, namespace: str) -> Iterator[Status]:
    measured: Mapping[str, int] = {}
    due = 0.0

    def lag(connections: Connections) -> Mapping[str, int]:
        nonlocal measured, due
        if time.monotonic() >= due or not measured or any(measured.values()):
            measured, due = events_behind(connections), time.monotonic() + LAG_SECONDS
        return measured

    while True:
        try:
            yield fleet_status(connections, namespace, lag)
        except KnownError as error:
            layers = {"api_server": connections.api_server, "redis": connections.redis}
            yield Status(problems=[str(error)], webhooks=[], paused={}, paused_objects=[], **layers)
        time.sleep(PAUSE_SECONDS)
        connections.look_again()


def frame(text: str, *, is_terminal: bool) -> str:
    """A terminal's replaces the one before. A pipe's follows it."""
    stamped = f"{datetime.now().astimezone().isoformat(' ', 'seconds')}\n{text}"
    if not is_terminal:
        return f"{stamped}\n\n"
    return _HOME + _ERASE_BELOW + _fitted(stamped, *shutil.get_terminal_size()) + "\n"


def _fitted(text: str, columns: int, height: int) -> str:
    """If it scrolled, its first lines would be lost, and those say what is wrong."""
    rows = [
        line[start : start + columns]
        for line in text.split("\n")
        for start in range(0, len(line) or 1, columns)
    ]
    room = max(height - 1, 2)
    if len(rows) > room:
        rows[room - 1 :] = [f"... and {len(rows) - room + 1} more lines"]
    return "\n".join(rows)
