"""python -m watchers"""

import threading
import time
from contextlib import suppress

from trimtab.config.setup import Setup
from trimtab.errors import KnownError
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.logs import log
from trimtab.roles.heartbeat import RequestTally, start_heartbeat
from trimtab.roles.logging import start_logging
from trimtab.roles.probes import serve_probes
from trimtab.roles.startup import (
    join_fleet,
    one_line_exit,
    settle_heap,
    stop_on_signals,
    trace_as,
)
from trimtab.store.client import Store
from trimtab.store.heartbeat import process_name
from trimtab.store.maintenance import Maintenance
from watchers.leader_election import LeaderElector

SEAL_POLL_SECONDS = 60


def main() -> None:
    setup = Setup.from_environment(uses_api=True)
    config = setup.config
    start_logging(setup, "watch")
    trace_as("watch", config)
    joined = threading.Event()
    serve_probes(config.health, joined.is_set)

    api = Api(Transport())
    store = Store(config, join_fleet(config, api), api)
    if config.metrics.address:
        from trimtab.metrics.fleet import FleetCollector
        from trimtab.metrics.server import serve_metrics

        serve_metrics(config, FleetCollector(setup, store, process_name()), api)
    start_heartbeat(setup, "watch", RequestTally(api.transport, Maintenance(store)).add_new)
    threading.Thread(target=_follow_seal_key, args=(store,), name="seal", daemon=True).start()
    stop = stop_on_signals()
    store.waker.connect()
    settle_heap()
    joined.set()
    log.info("watcher started", controllers=list(setup.controllers))
    LeaderElector(store, api, list(setup.controllers.values()), process_name()).run(stop)


def _follow_seal_key(store: Store) -> None:
    """Without this, a replaced key would be noticed only when some process next starts."""
    while True:
        time.sleep(SEAL_POLL_SECONDS)
        with suppress(KnownError):  # An outage is the election's to report.
            store.follow_seal_key()


if __name__ == "__main__":
    with one_line_exit():
        main()
