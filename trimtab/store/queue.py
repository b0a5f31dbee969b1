"""A worker's side of the queue: claiming keys, keeping their leases, and finishing them."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trimtab.engine.enabled import Enabled
from trimtab.engine.run import Outcome
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.store.script import Store, milliseconds, without_none

UNKNOWN = "?"
MAX_DELAY_SECONDS = 10 * 365 * 24 * 3600


@dataclass(eq=False)
class Claim:
    controller: str
    key: Key
    token: str
    isolate: bool = False
    """The key was caught in repeated crashes, and must run in a process of its own."""
    doubt: str | None = None
    """Set while the cache may lack a write of this key: `UNKNOWN`, or the versions to wait for."""

    @property
    def lease(self) -> JSON:
        return {"controller": self.controller, "key": str(self.key), "token": self.token}


class Tick(NamedTuple):
    expired: Sequence[str]
    """The controller and key of each lease that was recovered."""
    unsynced: Sequence[str]
    """Controllers for which no watcher of the same version has filled the cache."""
    next_due: float | None


class Queue:
    def __init__(self, store: Store) -> None:
        self._store = store

    def claim(self, enabled: Enabled) -> Claim | None:
        return self._claiming("claim", enabled)

    def finish(
        self, claim: Claim, outcome: Outcome, *, then: Enabled | None = None
    ) -> Claim | None:
        """Safe to repeat. With `then`, claims another key if there is a backlog."""
        requeue = outcome.result == "requeue_after"
        done = {
            "key": str(claim.key),
            "token": claim.token,
            "result": outcome.result,
            "wrote": outcome.wrote,
            "delay": milliseconds(min(outcome.delay, MAX_DELAY_SECONDS)) if requeue else None,
            "doubt": claim.doubt,
        }
        if then:
            return self._claiming("finish", then, done=without_none(done))
        self._store.call("finish", controller=claim.controller, done=without_none(done))
        return None

    def renew(self, claims: Sequence[Claim]) -> None:
        """Extend those that still hold. The others find out at their next API request."""
        self._store.call("renew", leases=[claim.lease for claim in claims])

    def enqueue(self, controller: str, key: Key, *, low: bool = False) -> None:
        self._store.call("enqueue", controller=controller, key=str(key), low=low)

    def tick(self, serving: Iterable[Enabled] = ()) -> Tick:
        """Fire due delays, recover expired leases and resend lost wake-ups, for the whole fleet."""
        served = {each.name: _terms(each) for each in serving}
        result = self._store.call("tick", serving=served)
        next_due = result["next_due"] / 1000 if "next_due" in result else None
        return Tick(list(result["expired"]), list(result["unsynced"]), next_due)

    def _claiming(self, operation: str, enabled: Enabled, **request: JSON) -> Claim | None:
        token = secrets.token_hex(8)
        wanted = _terms(enabled) | {"token": token}
        got = self._store.call(operation, controller=enabled.name, claim=wanted, **request)
        if "claim" not in got:
            return None
        key, isolate, doubt = (got["claim"].get(field) for field in ("key", "isolate", "doubt"))
        return Claim(enabled.name, Key.parse(key), token, isolate, doubt)


def _terms(enabled: Enabled) -> JSON:
    return {"fingerprint": enabled.fingerprint, "limit": enabled.concurrency}
