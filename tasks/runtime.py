"""What the threads of one worker process share: connections, and two background loops."""

import threading

from tasks.keeper import Keeper
from tasks.ticker import Ticker
from trimtab.config.setup import Setup
from trimtab.kube.client import Api
from trimtab.store.identity import Identity
from trimtab.store.queue import Queue
from trimtab.store.script import Store


class Runtime:
    def __init__(self, setup: Setup, identity: Identity, api: Api) -> None:
        self.setup = setup
        self.identity = identity
        self.api = api
        self.store = Store(setup.config, identity)
        self.queue = Queue(self.store)
        self.draining = threading.Event()
        self.ticker = Ticker(self.queue, list(setup.controllers.values()), self.draining)
        self.keeper = Keeper(self.queue, setup.config.lease, self.draining)


_runtime: Runtime | None = None


def start(setup: Setup, identity: Identity, api: Api) -> None:
    global _runtime
    if _runtime is None:
        _runtime = Runtime(setup, identity, api)
        threading.Thread(target=_runtime.ticker.run, name="ticker", daemon=True).start()
        threading.Thread(target=_runtime.keeper.run, name="keeper", daemon=True).start()


def current() -> Runtime:
    assert _runtime is not None, "tasks run only in a worker"
    return _runtime


def drain() -> None:
    """Claim nothing more. Leases are still renewed until their reconciles end."""
    if _runtime:
        _runtime.draining.set()
