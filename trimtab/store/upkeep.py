"""Housekeeping in Redis, and a look at the whole fleet."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import orjson
import redis

from trimtab.config.schema import Config
from trimtab.engine.streams import Stream
from trimtab.store.connection import ROOT, translated_errors
from trimtab.store.script import Store, milliseconds
from trimtab.store.wakeups import BROKER_PREFIX, UPKEEP_QUEUE

MAX_UPKEEP_BACKLOG = 100


class ControllerState(NamedTuple):
    synced: bool
    served: bool
    """A worker of the same version as the watcher is alive, and may claim."""
    limit: int
    fresh: int
    low: int
    running: int
    leader: str | None = None


class Survey(NamedTuple):
    epoch: str
    controllers: Mapping[str, ControllerState]
    delayed: int

    def serves(self, controllers: Iterable[str]) -> bool:
        return all(
            name in self.controllers and self.controllers[name].served for name in controllers
        )


class Upkeep:
    def __init__(self, store: Store) -> None:
        self._store = store

    def survey(self) -> Survey:
        result = self._store.call("survey")
        states = {
            name: ControllerState(**each) for name, each in dict(result["controllers"]).items()
        }
        return Survey(result["epoch"], states, result["delayed"])

    def checkpoint(self, stream: Stream) -> str | None:
        return self._store.call("checkpoint", stream=stream.id).get("checkpoint")

    def depose_stalled(self, silence: float) -> list[str]:
        return list(self._store.call("depose_stalled", silence=milliseconds(silence))["stalled"])

    def failing(self, longer_than: float) -> list[str]:
        """The controller and key of the first 200 that have not succeeded for this long."""
        return list(self._store.call("failing", longer_than=milliseconds(longer_than))["failing"])

    def resync(self, controller: str) -> None:
        self._store.call("resync", controller=controller)

    def collect(self) -> None:
        """Remove past epochs, retired streams, abandoned controllers and idle counters."""
        cursor: str | None = "0"
        while cursor:
            cursor = self._store.call("collect", cursor=cursor).get("cursor")

    def results(self) -> dict[tuple[str, str], int]:
        """How many reconciles of each controller have ended in each result."""
        totals = self._hash("results").items()
        return {(name.partition(" ")[0], name.partition(" ")[2]): total for name, total in totals}

    def counters(self) -> list[tuple[str, list[str], int]]:
        """The name, label values and total of each series that controllers have counted."""
        series = [(orjson.loads(name), total) for name, total in self._hash("counters").items()]
        return [(name, labels, total) for (name, labels), total in series]

    def _hash(self, name: str) -> dict[str, int]:
        with translated_errors(self._store.config):
            fields = self._store.redis.hscan_iter(ROOT + name, count=1000)
            return {field.decode(): int(total) for field, total in fields}


def take_turn(client: redis.Redis, config: Config, entry: str, period: float) -> bool:
    """Whether this beat is the one to send a scheduled task in this period."""
    with translated_errors(config):
        if client.llen(BROKER_PREFIX + UPKEEP_QUEUE) >= MAX_UPKEEP_BACKLOG:
            return False  # No worker is taking them.
        # Slightly short, or a poll that comes on time could find the last turn still held.
        held_for = max(milliseconds(period - min(period / 10, 1)), 1)
        return bool(client.set(f"{ROOT}beat:{entry}", 1, nx=True, px=held_for))


def return_turn(client: redis.Redis, config: Config, entry: str) -> None:
    with translated_errors(config):
        client.delete(f"{ROOT}beat:{entry}")
