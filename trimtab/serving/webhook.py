"""The webhook role: the admission server, with its probes and metrics."""

import threading

from trimtab.admission.server import HEARTBEAT_SECONDS, WebhookServer
from trimtab.config.setup import Setup
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.serving.announce import start_logging
from trimtab.serving.probes import serve_probes
from trimtab.serving.progress import Pulse


def run_webhook(setup: Setup) -> None:
    start_logging(setup, "webhook")
    ready = threading.Event()
    serve_probes(setup.config.health, ready.is_set)
    api = Api(Transport())
    server = WebhookServer(setup, api, ready)
    server.run(Pulse("no thread is free for a hook", HEARTBEAT_SECONDS).beat)
