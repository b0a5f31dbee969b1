"""Housekeeping in Redis."""

from collections import Counter
from collections.abc import Mapping

import redis

from trimtab.config.schema import Config
from trimtab.kube.codec import JSON
from trimtab.store.client import milliseconds
from trimtab.store.connection import ROOT, translated_errors
from trimtab.store.heartbeat import forget_missing
from trimtab.store.status import StatusReader
from trimtab.store.wakeups import BROKER_PREFIX, MAINTENANCE_QUEUE

MAX_MAINTENANCE_BACKLOG = 100


class Maintenance(StatusReader):
    def depose_stalled(self, silence: float) -> list[str]:
        return list(self._store.call("depose_stalled", silence=milliseconds(silence))["stalled"])

    def resync(self, controller: str) -> None:
        self._store.call("resync", controller=controller)

    def pause(self, controller: str, paused: bool) -> None:
        """Only spares the wait for the watcher, which copies pauses from the cluster."""
        self._store.call("pause", controller=controller, paused=paused)

    def pause_objects(self, controller: str, uids: Mapping[str, str]) -> None:
        """As `pause`, for all of a controller's paused objects, by key."""
        self._store.call("pause_objects", controller=controller, objects=uids)

    def tally(self, totals: Mapping[str, int]) -> None:
        self._store.call("tally", totals=totals)

    def collect(self) -> Counter[str]:
        """Remove past epochs, retired streams, abandoned controllers and idle counters.

        Returns how many `keys`, `streams`, `controllers`, `series` and `histories` went.
        """
        forget_missing(self._store.redis, self._store.config)
        return self.collect_epochs() + self._in_steps("collect_unused") + self.collect_history()

    def collect_history(self) -> Counter[str]:
        """Only while a controller has stopped for want of room."""
        return self._in_steps("collect_history")

    def collect_epochs(self) -> Counter[str]:
        return self._in_steps("collect_epochs")

    def _in_steps(self, operation: str) -> Counter[str]:
        removed: Counter[str] = Counter()
        step: JSON = {"cursor": "0"}
        while "cursor" in step:
            step = self._store.call(operation, **step)
            removed.update(step.pop("removed", {}))
        return removed


def take_turn(client: redis.Redis, config: Config, entry: str, period: float) -> bool:
    """Whether this beat is the one to send a scheduled task in this period."""
    with translated_errors(config):
        if client.llen(BROKER_PREFIX + MAINTENANCE_QUEUE) >= MAX_MAINTENANCE_BACKLOG:
            return False  # No worker is taking them.
        # Slightly short, or a poll that comes on time could find the last turn still held.
        held_for = max(milliseconds(period - min(period / 10, 1)), 1)
        return bool(client.set(f"{ROOT}beat:{entry}", 1, nx=True, px=held_for))


def return_turn(client: redis.Redis, config: Config, entry: str) -> None:
    with translated_errors(config):
        client.delete(f"{ROOT}beat:{entry}")
