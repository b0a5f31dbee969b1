"""What the threads of one worker process share: connections, and two background loops."""

import threading

from tasks.claim_renewer import ClaimRenewer
from tasks.delays import DelayLoop
from tasks.summaries import Summary
from tasks.suspension import Suspended
from trimtab.config.setup import Setup
from trimtab.kube.client import Api
from trimtab.roles.heartbeat import RequestTally
from trimtab.roles.startup import start_essential
from trimtab.sdk.clients import close_clients
from trimtab.store import limits
from trimtab.store.client import Store
from trimtab.store.identity import Identity
from trimtab.store.maintenance import Maintenance
from trimtab.store.workqueue import WorkQueue


class Runtime:
    def __init__(self, setup: Setup, identity: Identity, api: Api) -> None:
        self.setup = setup
        self.api = api
        self.store = Store(setup.config, identity, api)
        self.queue = WorkQueue(self.store)
        self.draining = threading.Event()
        requests = RequestTally(api.transport, Maintenance(self.store))
        serving = list(setup.controllers.values())
        self.delays = DelayLoop(self.queue, serving, self.draining, requests, setup.config.lease)
        self.renewer = ClaimRenewer(self.queue, setup.config.lease, self.draining)
        self.suspended: Suspended[Summary] = Suspended(setup.config.threads)


_runtime: Runtime | None = None


def start(setup: Setup, identity: Identity, api: Api) -> None:
    global _runtime
    if _runtime is None:
        _runtime = Runtime(setup, identity, api)
        start_essential("delays", _runtime.delays.run)
        start_essential("claim renewer", _runtime.renewer.run)


def current() -> Runtime:
    assert _runtime is not None, "tasks run only in a worker"
    return _runtime


def drain() -> None:
    """Claim nothing more. Claims are still renewed until their reconciles end."""
    if _runtime:
        _runtime.draining.set()


def stop() -> None:
    """Celery has waited for its threads by now, but knows nothing of suspended tasks."""
    if _runtime:
        _runtime.draining.set()
        _runtime.suspended.await_all()
        limits.flush(_runtime.store)
        close_clients()
