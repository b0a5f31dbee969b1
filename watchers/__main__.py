"""python -m watchers"""

import threading

from trimtab.config.setup import Setup
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.logs import log
from trimtab.serving.announce import start_logging
from trimtab.serving.attendance import RequestTally, attend
from trimtab.serving.probes import serve_probes
from trimtab.serving.role import (
    join_fleet,
    one_line_exit,
    settle_heap,
    stop_on_signals,
    trace_as,
)
from trimtab.store.presence import process_name
from trimtab.store.script import Store
from trimtab.store.upkeep import Upkeep
from watchers.leadership import Candidate


def main() -> None:
    setup = Setup.from_environment(uses_api=True)
    config = setup.config
    start_logging(setup, "watch")
    trace_as("watch", config)
    joined = threading.Event()
    serve_probes(config.health, joined.is_set)

    api = Api(Transport())
    store = Store(config, join_fleet(config, api))
    if config.metrics.address:
        from trimtab.serving.metrics import FleetCollector
        from trimtab.serving.scraping import serve_metrics

        serve_metrics(config, FleetCollector(setup, store, process_name()), api)
    attend(setup, "watch", RequestTally(api.transport, Upkeep(store)).add_new)
    stop = stop_on_signals()
    settle_heap()
    joined.set()
    log.info("watcher started", controllers=list(setup.controllers))
    Candidate(store, api, list(setup.controllers.values()), process_name()).run(stop)


if __name__ == "__main__":
    with one_line_exit():
        main()
