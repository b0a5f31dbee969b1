"""How every role starts and ends."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from trimtab.config.schema import Config
from trimtab.errors import ConfigError
from trimtab.kube.client import Api
from trimtab.kube.startup import patiently
from trimtab.logs import log
from trimtab.logs.escapes import continued
from trimtab.store.client import Store
from trimtab.store.identity import Identity, identify
from trimtab.tracing import start_tracing


def join_fleet(config: Config, api: Api) -> Identity:
    """Wait for the API server and for Redis, and make sure that they belong together."""
    identity = patiently(lambda: identify(api, config))
    store = Store(config, identity, api)
    patiently(store.check)
    store.close()
    return store.identity


def trace_as(role: str, config: Config) -> None:
    tracing, service = config.tracing, f"{config.installation}-{role}"
    start_tracing(tracing.endpoint, tracing.sample, service, tracing.protocol, tracing.file)


@contextmanager
def one_line_exit() -> Iterator[None]:
    """A mistake of the user's ends the process with one line, and no traceback."""
    try:
        yield
    except ConfigError as error:
        print(continued(f"trimtab: {error}"), file=sys.stderr, flush=True)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def start_essential(name: str, loop: Callable[[], None]) -> threading.Thread:
    """If it fails, the process ends: without it the role would look alive, and not work."""

    def run() -> None:
        try:
            return loop()
        except ConfigError as error:
            log.error(str(error))
        except Exception:
            log.exception("a background loop failed", loop=name)
        os._exit(2)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    return thread


def settle_heap() -> None:
    """What start-up made lasts for good, and the collector need not trace it again and again."""
    gc.collect()
    gc.freeze()
    # Nearly all that a pass or an event allocates is freed by counting, well before this many.
    gc.set_threshold(20_000)


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # From another thread: a handler that runs inside `stop.wait` could not take its lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
