"""python -m watchers"""

import threading

from trimtab.config.setup import Setup
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.roles.logging import start_logging
from trimtab.roles.probes import serve_probes
from trimtab.roles.startup import one_line_exit, settle_heap, stop_on_signals, trace_as
from watchers.role import Watcher


def main() -> None:
    setup = Setup.from_environment(uses_api=True)
    config = setup.config
    start_logging(setup, "watch")
    trace_as("watch", config)
    joined = threading.Event()
    serve_probes(config.health, joined.is_set)

    api = Api(Transport())
    watcher = Watcher(setup, api)
    if config.metrics.address:
        from trimtab.metrics.server import serve_metrics

        serve_metrics(config, watcher.metrics(), api)
    stop = stop_on_signals()
    settle_heap()
    joined.set()
    watcher.run(stop)


if __name__ == "__main__":
    with one_line_exit():
        main()
