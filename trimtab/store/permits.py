"""How a Lease in the cluster reaches workers: as a time in Redis until which they may write."""

import hashlib
from contextlib import suppress

from pydantic import ValidationError

from trimtab.store.cache_writer import CacheWriter
from trimtab.store.client import Store, milliseconds
from trimtab.store.connection import translated_errors
from trimtab.store.status import LeaseStatus


def redis_id(store: Store) -> str:
    """Tells one database from every other. It outlasts a flush, but not a restart or a failover.

    An address would not do: `127.0.0.1` and `redis` name another server on each machine.
    """
    with translated_errors(store.config):
        server = store.redis.info("replication")["master_replid"]
    database = store.redis.connection_pool.connection_kwargs.get("db", 0)
    return hashlib.sha256(f"{server}/{database}".encode()).hexdigest()[:12]


class Permit:
    """Covers a controller and its parts. Only its leading watcher may use it."""

    def __init__(self, lead: CacheWriter) -> None:
        self._lead = lead

    def clock(self) -> float:
        """Redis's, in seconds. Read before a renewal, so that delays only shorten the permit."""
        return float(self._lead.call("clock")["now"] / 1000)

    def standing(self) -> LeaseStatus:
        """As it was last noted, perhaps by another watcher."""
        with suppress(ValidationError):
            return LeaseStatus.model_validate_json(self._lead.call("standing").get("standing", ""))
        return LeaseStatus()

    def grant(self, standing: LeaseStatus, tenure: str, until: float) -> None:
        """A new `tenure` means that someone else may have written, so streams are listed again."""
        request = {"tenure": tenure, "ends": milliseconds(until)}
        self._lead.call("grant", standing=standing.model_dump_json(), **request)

    def withdraw(self, standing: LeaseStatus) -> int:
        """Returns how many reconciles are still running."""
        return int(self._lead.call("withdraw", standing=standing.model_dump_json())["running"])

    def report(self, standing: LeaseStatus) -> None:
        self._lead.call("note_standing", standing=standing.model_dump_json())
