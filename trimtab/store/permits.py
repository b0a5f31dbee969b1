"""How a Lease in the cluster reaches workers: as a time in Redis until which they may write."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from trimtab.store.script import milliseconds

if TYPE_CHECKING:
    from trimtab.store.feed import Lead


class Standing(BaseModel):
    """Where a controller stands in its election. Part of `trimtab status -o json`."""

    state: str = "unknown"
    """`held`, `waiting` or `handed back`, once its watcher has looked."""
    holders: dict[str, str] = Field(default_factory=dict)
    """By Lease: ourselves, or those whom we wait for."""
    namesakes: dict[str, str] = Field(default_factory=dict)
    """Holders of Leases of the same name, in namespaces that the settings leave alone."""
    problem: str = ""
    """Why the latest attempt failed."""


class Permit:
    """Covers a controller and its parts. Every method raises `LeaseLost` once the lead is lost."""

    def __init__(self, lead: "Lead") -> None:
        self._lead = lead

    def clock(self) -> float:
        """Redis's, in seconds. Read before a renewal, so that delays only shorten the permit."""
        return float(self._lead.call("clock")["now"] / 1000)

    def grant(self, standing: Standing, tenure: str, until: float) -> None:
        """A new `tenure` means that someone else may have written, so streams are listed again."""
        request = {"tenure": tenure, "ends": milliseconds(until)}
        self._lead.call("grant", standing=standing.model_dump_json(), **request)

    def withdraw(self, standing: Standing) -> int:
        """Returns how many reconciles are still running."""
        return int(self._lead.call("withdraw", standing=standing.model_dump_json())["running"])

    def report(self, standing: Standing) -> None:
        self._lead.call("note_standing", standing=standing.model_dump_json())
