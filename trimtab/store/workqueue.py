"""A worker's side of the queue: claiming keys, renewing the claims, and finishing them."""

import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from trimtab.engine.outcome import Outcome
from trimtab.errors import ClaimLost
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.spec.controller import ControllerSpec
from trimtab.store import cache_entries, history, metrics
from trimtab.store.client import Store, milliseconds, without_none
from trimtab.store.heartbeat import process_name
from trimtab.store.history import Start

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
    """On this process's monotonic clock, and never later than the claim or permit ends in Redis."""
    start: Start = field(default_factory=Start)
    claimed_at: float = field(default_factory=time.monotonic)
    revoked: bool = False
    isolate: bool = False
    """The key was caught in repeated crashes, and must run in a process of its own."""
    unconfirmed_write: str | None = None
    """Set while the cache may lack a write of this key: `UNKNOWN`, or the versions to wait for."""
    paused: str | None = None
    """The UID of the object that is paused under this key."""
    preloaded: dict[tuple[str, str], Sealed] = field(default_factory=dict)
    """The object and its children, by the stream and the name or prefix that would read them."""
    written: list[Written] = field(default_factory=list)
    """Sent with the finish, unless a read needs them sooner. A crash leaves them unconfirmed."""

    @property
    def identity(self) -> JSON:
        return {"controller": self.controller, "key": str(self.key), "token": self.token}


class Tick(NamedTuple):
    expired: Sequence[str]
    """The controller and key of each claim that was recovered."""
    unsynced: Sequence[str]
    """Controllers for which no watcher of the same version has filled the cache."""
    backlog: bool
    next_due: float | None


class WorkQueue:
    def __init__(self, store: Store) -> None:
        self._store = store

    def claim(self, spec: ControllerSpec) -> Claim | None:
        return self._exchange("claim", spec, {}, wants_claim=True)

    def finish(
        self, spec: ControllerSpec, claim: Claim, outcome: Outcome, then: Then = "stop"
    ) -> Claim | None:
        """Safe to repeat. Unless told to stop, claims another key if there is a backlog."""
        requeue = outcome.result == "requeue_after"
        seconds, start = time.monotonic() - claim.claimed_at, claim.start
        entry = history.entry(self._store.seal, f"{spec.name} {claim.key}", start, outcome, seconds)
        done = {
            "totals": metrics.of_pass(spec.name, outcome, start.waited, seconds),
            "traceparent": start.traceparent,
            "token": claim.token,
            "result": outcome.result,
            "wrote": outcome.wrote,
            "delay": milliseconds(min(outcome.delay, MAX_DELAY_SECONDS)) if requeue else None,
            "unconfirmed_write": claim.unconfirmed_write,
        }
        request = {
            "key": str(claim.key),
            "done": without_none(done),
            "give_way": then == "give way",
        }
        return self._exchange(
            "finish", spec, request, list(claim.written), entry, wants_claim=then != "stop"
        )

    def write_through(self, spec: ControllerSpec, claim: Claim, written: Sequence[Written]) -> None:
        self._exchange("write_through", spec, {"key": str(claim.key)}, written)

    def renew(self, claims: Sequence[Claim]) -> None:
        self._store.call("renew", claims=[claim.identity for claim in claims])

    def check_claim(self, claim: Claim) -> None:
        """Raise `ClaimLost` unless it holds. Redis is asked only once our clock says it ended."""
        if time.monotonic() >= claim.valid_until:
            asked_at = time.monotonic()
            left = self._store.call("claim_left", **claim.identity).get("left", 0)
            claim.valid_until = asked_at + left / 1000
        # Last, and on our own clock: the process may have been paused since Redis answered.
        if claim.revoked or time.monotonic() >= claim.valid_until:
            raise ClaimLost("the claim has expired or been taken")

    def enqueue(self, controller: str, key: Key, *, low: bool = False) -> None:
        self._store.call("enqueue", controller=controller, key=str(key), cause="beat", low=low)

    def requeue(self, controller: str, key: Key, cause: str = "a request") -> None:
        """As a change does, this overrides a delay, a backoff or a terminal error."""
        self._store.call(
            "enqueue", controller=controller, key=str(key), cause=cause, as_change=True
        )

    def tick(self, serving: Iterable[ControllerSpec] = ()) -> Tick:
        """Fire due delays, recover expired claims and resend lost wake-ups, for the whole fleet."""
        served = {e.name: {"fingerprint": e.fingerprint, "limit": e.concurrency} for e in serving}
        result = self._store.call("tick", serving=served)
        next_due = result["next_due"] / 1000 if "next_due" in result else None
        return Tick(list(result["expired"]), list(result["unsynced"]), result["backlog"], next_due)

    def _exchange(
        self,
        operation: str,
        spec: ControllerSpec,
        request: JSON,
        written: Sequence[Written] = (),
        *more_bodies: bytes,
        wants_claim: bool = False,
    ) -> Claim | None:
        token, asked_at = secrets.token_hex(8), time.monotonic()
        worker = process_name()
        request |= {"controller": spec.name, "fingerprint": spec.fingerprint}
        request["changes"] = [each.change for each in written]
        if wants_claim:
            wanted = {"token": token, "worker": worker, "limit": spec.concurrency}
            request["claim"] = wanted | _preloads(spec)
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
            spec.name,
            Key.parse(got["key"]),
            token,
            asked_at + got["left"] / 1000,
            Start(token[:8], got["at"] / 1000, cause, worker, got["waited"] / 1000, traceparent),
            isolate=got["isolate"],
            unconfirmed_write=got.get("unconfirmed_write"),
            paused=got.get("paused"),
            preloaded=preloaded,
        )


@cache
def _preloads(spec: ControllerSpec) -> JSON:
    """The streams that nearly every pass reads: those of its object, and of its children."""
    return {
        relation: [
            [stream.id, cache_entries.kind_key(stream.kind), stream.namespace]
            for stream in spec.streams
            if any(source.relation == relation for source in stream.sources)
        ]
        for relation in ("primary", "owned")
    }
