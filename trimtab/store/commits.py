"""One process's commits for one controller. Each ends some claims, and takes new ones."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from trimtab.engine.attempts import Attempts
from trimtab.engine.hot_loops import Loop
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.spec.controller import ControllerSpec
from trimtab.store.claim_reads import FRESH_SECONDS, ClaimReads
from trimtab.store.claims import Claim, new_token
from trimtab.store.client import Store
from trimtab.store.group_commit import GroupCommit
from trimtab.store.heartbeat import process_name
from trimtab.store.history import Start
from trimtab.store.preloads import Preloads

PACE_SECONDS = 0.04
"""Under a backlog, a commit waits until this long after the last for other passes to end."""
_BYTES_PER_WEIGHT, _ENTRIES_PER_WEIGHT = 20_000, 20


class Turn(NamedTuple):
    """One thread's part in a commit. Without a claim to end, it answers a wake-up."""

    wants_claim: bool
    gives_way: bool = False
    ending: Claim | None = None
    done: JSON | None = None
    bodies: Sequence[bytes] = ()


class Commits:
    def __init__(self, store: Store, spec: ControllerSpec) -> None:
        self._store = store
        self._spec = spec
        self._worker = process_name()
        self._preloads = Preloads(spec)
        self._running: set[Claim] = set()
        self._group = GroupCommit(self._commit, self._is_gathered)

    def submit(self, turn: Turn) -> Claim | None:
        if claim := turn.ending:
            self._running.discard(claim)
            if claim.uid:
                self._preloads.note(claim.reads.asked.copy(), claim.key, claim.uid)
        return self._group.submit(turn, _weight_of(turn))

    def _is_gathered(self, waiting: int) -> bool:
        """Async passes can outnumber the threads that could come to wait here."""
        return waiting >= min(len(self._running), self._store.config.threads / 2)

    def _commit(self, turns: Sequence[Turn]) -> list[Claim | None]:
        wanting = [place for place, turn in enumerate(turns) if turn.wants_claim]
        wanting.sort(key=lambda place: turns[place].gives_way)
        tokens = [new_token() for _ in wanting]
        request = {
            "controller": self._spec.name,
            "fingerprint": self._spec.fingerprint,
            "limit": self._spec.concurrency,
            "worker": self._worker,
            "ended": [turn.done for turn in turns if turn.done],
            "woken": sum(turn.done is None for turn in turns),
            "tokens": tokens,
            "yielding": sum(turn.gives_way for turn in turns),
            "preloads": self._preloads.wanted,
        }
        asked_at = time.monotonic()
        sent = [body for turn in turns for body in turn.bodies]
        result, bodies = self._store.exchange("commit", request, sent)
        claims = {
            place: self._claim(got, token, result, asked_at, bodies)
            for place, token, got in zip(wanting, tokens, result["claimed"], strict=False)
        }
        self._running.update(claims.values())
        has_backlog = any(claim.start.waited > PACE_SECONDS for claim in claims.values())
        self._group.gather_until = asked_at + PACE_SECONDS * has_backlog
        return [claims.get(place) for place in range(len(turns))]

    def _claim(
        self, got: JSON, token: str, result: JSON, asked_at: float, bodies: Sequence[bytes]
    ) -> Claim:
        preloaded = {
            (stream, by, text): dict(zip(names, bodies[first : first + len(names)], strict=True))
            for stream, by, text, first, names in got["preloaded"]
        }
        cause, _, traceparent = got["cause"].partition("\n")
        at, waited = result["at"] / 1000, got["waited"] / 1000
        valid_until = asked_at + result["left"] / 1000
        return Claim(
            self._spec.name,
            Key.parse(got["key"]),
            token,
            valid_until,
            Start(token[:8], at, cause, self._worker, waited, traceparent),
            isolate=got["isolate"],
            unconfirmed_write=got.get("unconfirmed_write"),
            paused=got.get("paused"),
            follow_ups=got["follow_ups"],
            follow_ups_until=min(valid_until, asked_at + FRESH_SECONDS),
            reads=ClaimReads(preloaded),
            attempts=Attempts(*got.get("attempts", ())),
            loop=_loop_in(got["loop"]) if "loop" in got else None,
        )


def _loop_in(row: JSON) -> Loop:
    return Loop(**{name: row[name] for name in Loop._fields if name in row})


def _weight_of(turn: Turn) -> int:
    """Its share of the script's time."""
    changes = turn.done["changes"] if turn.done else ()
    entries = sum(len(item.get("entries", ())) for each in changes for item in each["items"])
    size = sum(map(len, turn.bodies))
    return 1 + len(turn.bodies) // 2 + size // _BYTES_PER_WEIGHT + entries // _ENTRIES_PER_WEIGHT
