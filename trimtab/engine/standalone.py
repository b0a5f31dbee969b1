"""A backend for a process that is no part of a fleet, as under `plan` or in a test."""

import hashlib
import time
from collections.abc import Mapping

from trimtab.engine.approval.verifier import Approvals
from trimtab.engine.backend import MOST_NOOPS, NOOP_SECONDS, Backend, Change
from trimtab.engine.limits import LocalLimits, Place
from trimtab.engine.listers import Lister, LiveLister
from trimtab.engine.remote import RemoteBackend
from trimtab.kube.client import Api, Forward, Request
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Counter, Histogram
from trimtab.spec.limits import Limit
from trimtab.spec.remote import RemoteCluster

Memory = dict[tuple[str, str], tuple[bytes, float]]
"""Shared values and when they expire, by root controller and name. It outlasts a pass."""

_PROCESS_LIMITS = LocalLimits(waits=True)


class StandaloneBackend(Backend):
    """Reads live and remembers in memory. With no fleet, it has no claim or metrics."""

    def __init__(
        self, spec: ControllerSpec, api: Api, memory: Memory, limits: LocalLimits = _PROCESS_LIMITS
    ) -> None:
        super().__init__(spec, api)
        self._limits = limits
        self._memory = memory

    def remote(self, cluster: RemoteCluster) -> Backend:
        return RemoteBackend(self, cluster)

    def check_claim(self) -> None:
        """No other worker could take the key."""

    def throttle(self) -> None:
        """Rate limits are the fleet's."""

    def place_under(self, limit: Limit, key: str) -> Place:
        return self._limits.place(limit, key)

    def digest(self, facts: object) -> str:
        return hashlib.sha256(encode(facts, canonical=True)).hexdigest()

    def send(self, request: Request, forward: Forward) -> JSON:
        return forward()

    @property
    def lister(self) -> Lister:
        return LiveLister(self.spec, self.api, as_cached=True)

    @property
    def approvals(self) -> Approvals:
        return Approvals(self.spec, self.api)

    def is_paused(self, body: JSON) -> bool:
        return self.pauses.holds(body)

    def record(self, change: Change) -> None:
        """Live reads show it already."""

    def note_unconfirmed_write(self) -> None:
        """Live reads will show whether it was stored."""

    def is_noop(self, kind: Kind, body: JSON, facts: object) -> bool:
        return self.digest(facts) in self._noops(body)

    def note_noop(self, kind: Kind, body: JSON, facts: object) -> None:
        kept = [self.digest(facts), *self._noops(body)][:MOST_NOOPS]
        self.share(f"@noops {body['metadata']['uid']}", kept, NOOP_SECONDS)

    def shared(self, name: str) -> object:
        value, expires_at = self._memory.get((self.spec.root, name), (b"", 0))
        return decode(value) if time.monotonic() < expires_at else None

    def count(self, counter: Counter, labels: Mapping[str, str]) -> None:
        """Nothing scrapes this process."""

    def observe(self, histogram: Histogram, value: float, labels: Mapping[str, str]) -> None:
        """Nothing scrapes this process."""

    def note_stuck(self, reasons: Mapping[Key, str]) -> None:
        """`trimtab status` cannot see this process."""

    def _allows(self, action: str) -> bool:
        return True

    def _keep_shared(self, name: str, value: object, seconds: float) -> None:
        self._memory[self.spec.root, name] = encode(value), time.monotonic() + seconds

    def _noops(self, body: JSON) -> list[str]:
        kept = self.shared(f"@noops {body['metadata']['uid']}")
        return kept if isinstance(kept, list) else []
