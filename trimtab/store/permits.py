"""How a Lease in the cluster reaches workers: as a time in Redis until which they may write."""

import hashlib
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, ValidationError

from trimtab.store.connection import translated_errors
from trimtab.store.script import Store, milliseconds

if TYPE_CHECKING:
    from trimtab.store.feed import Lead


class Standing(BaseModel):
    """Where a controller stands in its election. Part of `trimtab status -o json`."""

    state: str = "unknown"
    """`held`, `waiting` or `handed back`, once its watcher has looked."""
    fleet: str = ""
    """What this fleet calls itself in a Lease."""
    holders: dict[str, str] = Field(default_factory=dict)
    """By Lease: ourselves, or those whom we wait for."""
    namesakes: dict[str, str] = Field(default_factory=dict)
    """Holders of Leases of the same name, in namespaces that the settings leave alone."""
    problem: str = ""
    """Why the latest attempt failed."""


def redis_id(store: Store) -> str:
    """Tells one database from every other. It outlasts a flush, but not a restart or a failover.

    An address would not do: `127.0.0.1` and `redis` name another server on each machine.
    """
    with translated_errors(store.config):
        server = store.redis.info("replication")["master_replid"]
    database = store.redis.connection_pool.connection_kwargs.get("db", 0)
    return hashlib.sha256(f"{server}/{database}".encode()).hexdigest()[:12]


class Permit:
    """Covers a controller and its parts. Every method raises `LeaseLost` once the lead is lost."""

    def __init__(self, lead: "Lead") -> None:
        self._lead = lead

    def clock(self) -> float:
        """Redis's, in seconds. Read before a renewal, so that delays only shorten the permit."""
        return float(self._lead.call("clock")["now"] / 1000)

    def standing(self) -> Standing:
        """As it was last noted, perhaps by another watcher."""
        with suppress(ValidationError):
            return Standing.model_validate_json(self._lead.call("standing").get("standing", ""))
        return Standing()

    def grant(self, standing: Standing, tenure: str, until: float) -> None:
        """A new `tenure` means that someone else may have written, so streams are listed again."""
        request = {"tenure": tenure, "ends": milliseconds(until)}
        self._lead.call("grant", standing=standing.model_dump_json(), **request)

    def withdraw(self, standing: Standing) -> int:
        """Returns how many reconciles are still running."""
        return int(self._lead.call("withdraw", standing=standing.model_dump_json())["running"])

    def report(self, standing: Standing) -> None:
        self._lead.call("note_standing", standing=standing.model_dump_json())
