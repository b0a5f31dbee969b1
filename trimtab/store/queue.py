"""A worker's side of the queue: claiming keys, keeping their leases, and finishing them."""

import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from trimtab.engine.enabled import Enabled
from trimtab.engine.outcome import Outcome
from trimtab.errors import LeaseLost
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.store import history, items, totals
from trimtab.store.history import Start
from trimtab.store.presence import process_name
from trimtab.store.script import Store, milliseconds, without_none

UNKNOWN = "?"
MAX_DELAY_SECONDS = 10 * 365 * 24 * 3600

Then = Literal["go on", "give way", "stop"]
"""What a thread does after a pass. To give way is to go on unless other work awaits a thread."""

Sealed = dict[str, bytes]
"""Sealed bodies, by namespace and name."""


class Written(NamedTuple):
    """An API response on its way to the cache."""

    change: JSON
    body: bytes


@dataclass(eq=False)
class Claim:
    controller: str
    key: Key
    token: str
    valid_until: float = 0
    """On this process's monotonic clock, and never later than its lease or permit ends in Redis."""
    start: Start = field(default_factory=Start)
    claimed_at: float = field(default_factory=time.monotonic)
    revoked: bool = False
    isolate: bool = False
    """The key was caught in repeated crashes, and must run in a process of its own."""
    doubt: str | None = None
    """Set while the cache may lack a write of this key: `UNKNOWN`, or the versions to wait for."""
    paused: str | None = None
    """The UID of the object that is paused under this key."""
    preloaded: dict[tuple[str, str], Sealed] = field(default_factory=dict)
    """The object and its children, by the stream and the name or prefix that would read them."""
    written: list[Written] = field(default_factory=list)
    """Sent with the finish, unless a read needs them sooner. A crash leaves the key in doubt."""

    @property
    def lease(self) -> JSON:
        return {"controller": self.controller, "key": str(self.key), "token": self.token}


class Tick(NamedTuple):
    expired: Sequence[str]
    """The controller and key of each lease that was recovered."""
    unsynced: Sequence[str]
    """Controllers for which no watcher of the same version has filled the cache."""
    backlog: bool
    next_due: float | None


class Queue:
    def __init__(self, store: Store) -> None:
        self._store = store

    def claim(self, enabled: Enabled) -> Claim | None:
        return self._exchange("claim", enabled, {}, wants_claim=True)

    def finish(
        self, enabled: Enabled, claim: Claim, outcome: Outcome, then: Then = "stop"
    ) -> Claim | None:
        """Safe to repeat. Unless told to stop, claims another key if there is a backlog."""
        requeue = outcome.result == "requeue_after"
        seconds, start = time.monotonic() - claim.claimed_at, claim.start
        entry = history.entry(
            self._store.seal, f"{enabled.name} {claim.key}", start, outcome, seconds
        )
        done = {
            "totals": totals.of_pass(enabled.name, outcome, start.waited, seconds),
            "traceparent": start.traceparent,
            "token": claim.token,
            "result": outcome.result,
            "wrote": outcome.wrote,
            "delay": milliseconds(min(outcome.delay, MAX_DELAY_SECONDS)) if requeue else None,
            "doubt": claim.doubt,
        }
        request = {
            "key": str(claim.key),
            "done": without_none(done),
            "give_way": then == "give way",
        }
        return self._exchange(
            "finish", enabled, request, list(claim.written), entry, wants_claim=then != "stop"
        )

    def write_through(self, enabled: Enabled, claim: Claim, written: Sequence[Written]) -> None:
        self._exchange("write_through", enabled, {"key": str(claim.key)}, written)

    def renew(self, claims: Sequence[Claim]) -> None:
        self._store.call("renew", leases=[claim.lease for claim in claims])

    def check_lease(self, claim: Claim) -> None:
        """Raise `LeaseLost` unless it holds. Redis is asked only when our own clock has doubts."""
        if time.monotonic() >= claim.valid_until:
            asked_at = time.monotonic()
            left = self._store.call("lease_left", **claim.lease).get("left", 0)
            claim.valid_until = asked_at + left / 1000
        # Last, and on our own clock: the process may have been paused since Redis answered.
        if claim.revoked or time.monotonic() >= claim.valid_until:
            raise LeaseLost("the lease has expired or been taken")

    def enqueue(self, controller: str, key: Key, *, low: bool = False) -> None:
        self._store.call("enqueue", controller=controller, key=str(key), cause="beat", low=low)

    def requeue(self, controller: str, key: Key, cause: str = "a request") -> None:
        """As a change does, this overrides a delay, a backoff or a terminal error."""
        self._store.call(
            "enqueue", controller=controller, key=str(key), cause=cause, as_change=True
        )

    def tick(self, serving: Iterable[Enabled] = ()) -> Tick:
        """Fire due delays, recover expired leases and resend lost wake-ups, for the whole fleet."""
        served = {e.name: {"fingerprint": e.fingerprint, "limit": e.concurrency} for e in serving}
        result = self._store.call("tick", serving=served)
        next_due = result["next_due"] / 1000 if "next_due" in result else None
        return Tick(list(result["expired"]), list(result["unsynced"]), result["backlog"], next_due)

    def _exchange(
        self,
        operation: str,
        enabled: Enabled,
        request: JSON,
        written: Sequence[Written] = (),
        *more_bodies: bytes,
        wants_claim: bool = False,
    ) -> Claim | None:
        token, asked_at = secrets.token_hex(8), time.monotonic()
        worker = process_name()
        request |= {"controller": enabled.name, "fingerprint": enabled.fingerprint}
        request["changes"] = [each.change for each in written]
        if wants_claim:
            wanted = {"token": token, "worker": worker, "limit": enabled.concurrency}
            request["claim"] = wanted | _preloads(enabled)
        sent = [*(each.body for each in written), *more_bodies]
        result, bodies = self._store.exchange(operation, request, sent)
        if (got := result.get("claim")) is None:
            return None
        remaining = iter(bodies)
        preloaded = {
            (read["stream"], read["query"]): {name: next(remaining) for name in read["names"]}
            for read in got["preloaded"]
        }
        cause, _, traceparent = got["cause"].partition("\n")
        return Claim(
            enabled.name,
            Key.parse(got["key"]),
            token,
            asked_at + got["left"] / 1000,
            Start(token[:8], got["at"] / 1000, cause, worker, got["waited"] / 1000, traceparent),
            isolate=got["isolate"],
            doubt=got.get("doubt"),
            paused=got.get("paused"),
            preloaded=preloaded,
        )


@cache
def _preloads(enabled: Enabled) -> JSON:
    """The streams that nearly every pass reads: those of its object, and of its children."""
    return {
        relation: [
            [stream.id, items.shelf(stream.kind), stream.namespace]
            for stream in enabled.streams
            if any(source.relation == relation for source in stream.sources)
        ]
        for relation in ("primary", "owned")
    }
