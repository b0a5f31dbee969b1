"""A worker's hold on one key, and what it has to tell Redis when that ends."""

import os
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from trimtab.engine.attempts import Attempts
from trimtab.engine.backend import Change
from trimtab.engine.hot_loops import Harm, Loop
from trimtab.engine.outcome import Outcome
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.store import history, metrics
from trimtab.store.claim_reads import ClaimReads
from trimtab.store.history import Start
from trimtab.store.seal import Seal

UNKNOWN = "?"
MOST_FOLLOW_UPS = 3

_tokens = random.Random()
os.register_at_fork(after_in_child=_tokens.seed)


class Written(NamedTuple):
    """An API response on its way to the cache."""

    change: JSON
    body: bytes


class Ended(NamedTuple):
    """One pass, for the history and the metrics."""

    result: str
    entry: bytes
    totals: dict[str, int]


@dataclass(eq=False)
class Claim:
    controller: str
    key: Key
    token: str
    valid_until: float = 0
    """On this process's monotonic clock, and never later than the claim or permit ends in Redis."""
    start: Start = field(default_factory=Start)
    """Of the pass that is running."""
    began: float = field(default_factory=time.monotonic)
    """When that pass did."""
    revoked: bool = False
    isolate: bool = False
    """The key was caught in repeated crashes, and must run in a process of its own."""
    unconfirmed_write: str | None = None
    """Set while the cache may lack a write of this key: `UNKNOWN`, or the versions to wait for."""
    paused: str | None = None
    """The UID of the object that is paused under this key."""
    follow_ups: int = 0
    """How many more passes may follow a write at once."""
    follow_ups_until: float = 0
    """A slow key goes back to the queue, so that others and a pause get their turn."""
    reads: ClaimReads = field(default_factory=ClaimReads)
    written: list[Written] = field(default_factory=list)
    """Sent with the finish, unless they grow many or old. A crash leaves them unconfirmed."""
    earlier: list[Ended] = field(default_factory=list)
    uid: str = ""
    """Of the object, once it has been read."""
    subject: JSON | None = None
    """The object, as the claim's first pass read it."""
    changes: list[list[Change]] = field(default_factory=lambda: [[]])
    """The first few of each pass."""
    attempts: Attempts = field(default_factory=Attempts)
    loop: Loop | None = None
    """As the key's last claim left it, and at the finish, as this one does."""

    @property
    def identity(self) -> JSON:
        return {"controller": self.controller, "key": str(self.key), "token": self.token}

    def can_follow_up(self, outcome: Outcome) -> bool:
        """Whether the pass after a write can run in this claim, on what is already in memory."""
        if not (outcome.follow_up and outcome.result in ("success", "requeue_after")):
            return False
        if self.loop and self.loop.pause and (self.earlier or self.loop.harm == Harm.PODS):
            return False  # One is enough to see that a loop has ended, but may replace pods.
        is_usual = not (self.isolate or self.unconfirmed_write or self.revoked)
        has_turn = len(self.earlier) < min(self.follow_ups, MOST_FOLLOW_UPS)
        return is_usual and has_turn and time.monotonic() < self.follow_ups_until

    def follow_up(self, seal: Seal, outcome: Outcome) -> None:
        """End the running pass, and begin another."""
        ended, now = self.ended(seal, outcome), time.monotonic()
        ended.totals[f"adds {self.controller}"] = 1
        self.earlier.append(ended)
        at, id = self.start.at + now - self.began, new_token()[:8]
        self.start = self.start._replace(id=id, at=at, cause="its own write", waited=0)
        self.began, self.attempts = now, Attempts()
        self.changes.append([])

    def ended(self, seal: Seal, outcome: Outcome) -> Ended:
        seconds, start = time.monotonic() - self.began, self.start
        entry = history.entry(seal, f"{self.controller} {self.key}", start, outcome, seconds)
        totals = metrics.of_pass(self.controller, outcome, start.waited, seconds)
        return Ended(outcome.result, entry, totals)


def new_token() -> str:
    """From a generator of our own: it makes no system call, and no reconcile can seed it."""
    return _tokens.randbytes(8).hex()


def summed(passes: list[Ended]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for each in passes:
        totals.update(each.totals)
    return totals
