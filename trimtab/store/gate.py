"""What every API request passes first: the fleet's rate limits, and the caller's lease."""

import random
import time
from dataclasses import dataclass

from trimtab.engine.enabled import Enabled
from trimtab.errors import DeadlineExceeded, LeaseLost
from trimtab.kube.codec import JSON
from trimtab.store.queue import Claim
from trimtab.store.script import Store


@dataclass(frozen=True)
class Gate:
    store: Store
    enabled: Enabled
    claim: Claim | None = None
    deadline: float = float("inf")

    def __call__(self) -> None:
        lease = self.claim.lease if self.claim else None
        while True:
            asked_at = time.monotonic()
            permit = self.store.call("permit", lease=lease, buckets=self._buckets())
            if "wait" not in permit:
                break
            seconds = permit["wait"] / 1000 * random.uniform(1, 1.2)
            if time.monotonic() + seconds > self.deadline:
                raise DeadlineExceeded("the deadline would pass while waiting for the rate limit")
            time.sleep(seconds)
        # Last, and on our own clock: the process may have been paused since Redis said yes.
        if lease and time.monotonic() >= asked_at + permit["lease_left"] / 1000:
            raise LeaseLost("the lease has expired")

    def _buckets(self) -> list[JSON]:
        config, settings = self.store.config, self.enabled.settings
        buckets = [{"name": "", "qps": config.qps, "burst": config.burst}]
        if settings.qps:
            buckets.append(
                {"name": self.enabled.family, "qps": settings.qps, "burst": settings.burst}
            )
        return buckets
