"""python -m standalone [--no-webhook] [--no-flower]

The watcher, beat and the roles that are not left out are threads here, because most of a role's
memory is its imports.
"""

import sys
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from functools import partial

from prometheus_client import CollectorRegistry

from standalone.worker import Worker
from tasks import app, beat, flower
from trimtab.config.setup import Setup
from trimtab.install.layout import needs_webhook_server
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.logs import log
from trimtab.metrics.server import serve_metrics
from trimtab.roles.logging import start_logging
from trimtab.roles.probes import serve_probes
from trimtab.roles.startup import (
    one_line_exit,
    settle_heap,
    start_essential,
    stop_on_signals,
    trace_as,
)
from watchers.role import Watcher

GRACE_SECONDS = 10
"""Beyond the longest reconcile. The pod's own is longer."""


def main(roles: Collection[str]) -> None:
    setup = Setup.from_environment(uses_api=True)
    config, api = setup.config, Api(Transport())
    start_logging(setup, None)  # The worker logs the effective config.
    trace_as("standalone", config)
    ready = {role: threading.Event() for role in ("worker", *roles)}
    if not needs_webhook_server(setup.controllers.values()):
        ready.pop("webhook", None)
    # An unready pod gets no admission requests, which need neither Redis nor the worker.
    serve_probes(
        config.health, lambda: all(each.is_set() for each in ready.values()), despite_outages=True
    )

    drained = threading.Event()
    with ExitStack() as cleanup:

        def start(name: str, loop: Callable[[], None]) -> None:
            """It stops after the worker, whose last reconciles need the Leases and the hooks."""
            cleanup.callback(start_essential(name, loop).join)
            cleanup.callback(drained.set)

        metrics = CollectorRegistry()
        if "webhook" in ready:
            from trimtab.admission.server import WebhookServer
            from trimtab.roles.webhook import serve_hooks

            server = WebhookServer(setup, api, ready["webhook"])
            metrics = server.metrics.registry
            start("webhook", partial(serve_hooks, server, drained))
        watcher = Watcher(setup, api)
        if config.metrics.address:
            metrics.register(watcher.metrics())
            serve_metrics(config, metrics, api)

        stop = stop_on_signals()
        worker = Worker(config.health, ready["worker"])
        start("watch", partial(watcher.run, drained, is_last=True))
        start_essential("beat", partial(beat.run_in_thread, app, drained))
        if "flower" in ready:
            start_essential("flower", partial(_serve_flower, ready))
        settle_heap()
        longest = max(each.settings.timeout for each in setup.controllers.values())
        worker.supervise(stop, longest + GRACE_SECONDS)
    log.info("stopped")


def _serve_flower(ready: Mapping[str, threading.Event]) -> None:
    ready["worker"].wait()  # Flower asks workers about themselves as it starts.
    flower.serve_in_thread(app, ready["flower"])


if __name__ == "__main__":
    with one_line_exit():
        main([role for role in ("webhook", "flower") if f"--no-{role}" not in sys.argv[1:]])
