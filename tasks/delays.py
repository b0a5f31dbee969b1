"""The loop that every worker runs for the whole fleet: delays, expired claims, lost wake-ups."""

import threading
import time
from collections.abc import Sequence

from trimtab.errors import StoreUnavailable
from trimtab.logs import Outage, log
from trimtab.roles.health import LivenessCheck
from trimtab.roles.heartbeat import RequestTally
from trimtab.spec.controller import ControllerSpec
from trimtab.store.workqueue import Tick, WorkQueue

UNSYNCED_TICK_SECONDS = 0.08
IDLE_TICK_SECONDS = 1.0
UNSYNCED_PATIENCE_SECONDS = 10


class DelayLoop:
    def __init__(
        self,
        queue: WorkQueue,
        serving: Sequence[ControllerSpec],
        draining: threading.Event,
        requests: RequestTally,
        lease: float,
    ) -> None:
        self._idle_seconds = min(IDLE_TICK_SECONDS, lease / 4)
        self._requests = requests
        self._queue = queue
        self._serving = serving
        self._draining = draining
        self._nudged = threading.Event()
        self._synced_at = time.monotonic()
        self._unsynced = Outage()

    def nudge(self) -> None:
        """This process has set a delay, which may end before anyone's next tick."""
        self._nudged.set()

    def run(self) -> None:
        outage, liveness = Outage(), LivenessCheck("the loop that fires delays", IDLE_TICK_SECONDS)
        while True:
            liveness.beat()
            self._nudged.clear()
            try:
                tick = self._queue.tick([] if self._draining.is_set() else self._serving)
                self._requests.add_new()
            except StoreUnavailable as error:
                time.sleep(min(outage.failed(error), 0.5))
            else:
                outage.over()
                self._report(tick)
                pause = UNSYNCED_TICK_SECONDS if tick.unsynced else self._idle_seconds
                self._nudged.wait(pause if tick.next_due is None else min(tick.next_due, pause))

    def _report(self, tick: Tick) -> None:
        for entry in tick.expired:
            controller, _, key = entry.partition(" ")
            log.warning("recovered an expired claim", controller=controller, object=key)
        if not tick.unsynced:
            self._synced_at = time.monotonic()
            self._unsynced.over()
        elif time.monotonic() - self._synced_at > UNSYNCED_PATIENCE_SECONDS:
            names = ", ".join(tick.unsynced)
            self._unsynced.failed(f"no watcher with the same code and settings has synced {names}")
