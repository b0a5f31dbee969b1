"""Everything that a watcher does, but for its probes and signals."""

import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from trimtab.config.setup import Setup
from trimtab.errors import KnownError
from trimtab.kube.client import Api
from trimtab.logs import log
from trimtab.roles.heartbeat import RequestTally, start_heartbeat
from trimtab.roles.startup import join_fleet
from trimtab.store.client import Store
from trimtab.store.heartbeat import process_name
from trimtab.store.maintenance import Maintenance
from watchers.leader_election import LeaderElector

if TYPE_CHECKING:
    from prometheus_client.registry import Collector

SEAL_POLL_SECONDS = 60


class Watcher:
    def __init__(self, setup: Setup, api: Api) -> None:
        """Waits for the API server and for Redis."""
        self._setup = setup
        self._api = api
        self._store = Store(setup.config, join_fleet(setup.config, api), api)
        self._store.waker.connect()

    def metrics(self) -> "Collector":
        from trimtab.metrics.fleet import FleetCollector

        return FleetCollector(self._setup, self._store, process_name())

    def run(self, stop: threading.Event, *, is_last: bool = False) -> None:
        requests = RequestTally(self._api.transport, Maintenance(self._store))
        start_heartbeat(self._setup, "watch", requests.add_new)
        threading.Thread(target=self._follow_seal_key, name="seal", daemon=True).start()
        log.info("watcher started", controllers=list(self._setup.controllers))
        controllers = list(self._setup.controllers.values())
        LeaderElector(self._store, self._api, controllers, process_name()).run(
            stop, is_last=is_last
        )

    def _follow_seal_key(self) -> None:
        """Without this, a replaced key would be noticed only when some process next starts."""
        while True:
            time.sleep(SEAL_POLL_SECONDS)
            with suppress(KnownError):  # An outage is the election's to report.
                self._store.follow_seal_key()
