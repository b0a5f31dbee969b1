"""A worker's side of the queue: claiming keys, renewing the claims, and finishing them."""

import random
import time
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from trimtab.engine.hot_loops import Loop
from trimtab.engine.outcome import Outcome
from trimtab.errors import ClaimLost
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.spec.controller import ControllerSpec
from trimtab.store.claims import Claim, Written, summed
from trimtab.store.client import Store, milliseconds, without_none
from trimtab.store.commits import Commits, Turn

MAX_DELAY_SECONDS = 10 * 365 * 24 * 3600
RENEWED_AT_ONCE = 200

Then = Literal["go on", "give way", "stop"]
"""What a thread does after a pass. To give way is to go on unless other work awaits a thread."""


class Tick(NamedTuple):
    expired: Sequence[str]
    """The controller and key of each claim that was recovered."""
    unsynced: Sequence[str]
    """Controllers for which no watcher of the same version has filled the cache."""
    next_due: float | None


class WorkQueue:
    """Threads that share one also share its round trips."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._commits: dict[ControllerSpec, Commits] = {}

    def claim(self, spec: ControllerSpec) -> Claim | None:
        """For a wake-up that has arrived."""
        return self._commits_of(spec).submit(Turn(wants_claim=True))

    def finish(
        self,
        spec: ControllerSpec,
        claim: Claim,
        outcome: Outcome,
        then: Then = "stop",
        rest: float = 0,
    ) -> Claim | None:
        """Safe to repeat. Unless told to stop, claims another key if one is ready.

        If something changed during a pass that succeeded, the next waits for `rest` seconds.
        """
        passes, written = [*claim.earlier, claim.ended(self._store.seal, outcome)], [*claim.written]
        requeue = outcome.result == "requeue_after"
        done = {
            "key": str(claim.key),
            "token": claim.token,
            "results": [each.result for each in passes],
            "totals": summed(passes),
            "traceparent": claim.start.traceparent,
            "follow_up": outcome.follow_up,
            "attempts": outcome.attempts and [*outcome.attempts],
            "backoff": _own_backoff(spec, outcome),
            "loop": claim.loop and _row_of(claim.loop, spec, claim.key, outcome),
            "delay": milliseconds(min(outcome.delay, MAX_DELAY_SECONDS)) if requeue else None,
            "rest": milliseconds(rest) or None,
            "unconfirmed_write": claim.unconfirmed_write,
            "changes": [each.change for each in written],
        }
        bodies = [*(each.body for each in written), *(each.entry for each in passes)]
        turn = Turn(then != "stop", then == "give way", claim, without_none(done), bodies)
        return self._commits_of(spec).submit(turn)

    def write_through(self, spec: ControllerSpec, claim: Claim, written: Sequence[Written]) -> None:
        request = {
            "controller": spec.name,
            "fingerprint": spec.fingerprint,
            "key": str(claim.key),
            "changes": [each.change for each in written],
        }
        self._store.exchange("write_through", request, [each.body for each in written])

    def renew(self, claims: Sequence[Claim], crowd: Collection[Claim] = ()) -> None:
        """Those in `crowd` are unlikely to be the cause, should this process die."""
        for first in range(0, len(claims), RENEWED_AT_ONCE):
            some = claims[first : first + RENEWED_AT_ONCE]
            held = [e.identity | {"in_crowd": True} if e in crowd else e.identity for e in some]
            self._store.call("renew", claims=held)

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
        return Tick(list(result["expired"]), list(result["unsynced"]), next_due)

    def _commits_of(self, spec: ControllerSpec) -> Commits:
        return self._commits.get(spec) or self._commits.setdefault(spec, Commits(self._store, spec))


def _own_backoff(spec: ControllerSpec, outcome: Outcome) -> int | None:
    """The jitter only adds, so that no retry comes sooner than the author said."""
    backoff, attempts = spec.controller.backoff, outcome.attempts
    if backoff is None or attempts is None:
        return None
    return milliseconds(backoff.after(attempts.failed) * random.uniform(1, 1.1))


def _row_of(loop: Loop, spec: ControllerSpec, key: Key, outcome: Outcome) -> JSON:
    return without_none(
        loop._asdict()
        | {
            "primary": f"{spec.controller.primary.kind.name} {key}",
            "is_hot": loop.is_reported(outcome.result),
            "pause": milliseconds(loop.pause) or None,
        }
    )
