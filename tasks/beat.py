"""Beat has no election of its own, so beats take turns through Redis, one task at a time."""

import threading
from typing import Any

from celery import Celery
from celery.beat import ScheduleEntry, Scheduler, SchedulingError

from trimtab.errors import StoreUnavailable
from trimtab.logs import Outage, log
from trimtab.roles.health import LivenessCheck
from trimtab.roles.heartbeat import start_heartbeat
from trimtab.store.connection import connect
from trimtab.store.maintenance import return_turn, take_turn

LONGEST_SLEEP_SECONDS = 5


class TurnTakingScheduler(Scheduler):  # type: ignore[misc]
    # The app's pool reconnects by itself. Beat's own producer would block until Redis is back.
    producer = None
    # Celery also builds a scheduler that it never runs, for its banner.
    _liveness: LivenessCheck | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._config = self.app.conf.trimtab_setup.config
        self._redis = connect(self._config)
        self._outage = Outage()

    def tick(self, *args: Any, **kwargs: Any) -> float:
        self._liveness = self._liveness or LivenessCheck("the schedule", LONGEST_SLEEP_SECONDS)
        self._liveness.beat()
        return float(min(super().tick(*args, **kwargs), LONGEST_SLEEP_SECONDS))

    def apply_entry(self, entry: ScheduleEntry, producer: object = None) -> None:
        try:
            if take_turn(self._redis, self._config, entry.name, entry.options["headers"]["every"]):
                self._send(entry)
            self._outage.over()
        except StoreUnavailable as error:
            self._outage.failed(error)

    def _send(self, entry: ScheduleEntry) -> None:
        try:
            self.apply_async(entry, advance=False)
            log.debug("sent", task=entry.name)
        except SchedulingError as error:
            log.warning("could not send a periodic task", task=entry.name, error=str(error))
            return_turn(self._redis, self._config, entry.name)


def run_in_thread(app: Celery, stop: threading.Event) -> None:
    """As Celery's own service does, but for its signals, which only a main thread can handle."""
    scheduler = TurnTakingScheduler(app)
    start_heartbeat(app.conf.trimtab_setup, "beat", as_thread=True)
    while not stop.wait(max(scheduler.tick(), 0)):
        pass
