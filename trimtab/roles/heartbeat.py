"""What a process tells the fleet about itself."""

import atexit
import os
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version

from trimtab.config.setup import Setup
from trimtab.errors import KnownError, StoreUnavailable
from trimtab.kube.transport import Transport
from trimtab.roles.health import outages
from trimtab.store import heartbeat, metrics
from trimtab.store.connection import connect
from trimtab.store.maintenance import Maintenance


def start_heartbeat(
    setup: Setup, role: str, chore: Callable[[], None] = lambda: None, *, as_thread: bool = False
) -> None:
    """Appear in `trimtab status` until this process ends, and do `chore` at each announcement.

    A role that runs `as_thread` of another's process gets a name of its own.
    """
    config, pid = setup.config, os.getpid()
    client = connect(config)
    me = heartbeat.Heartbeat(
        role=role,
        name=heartbeat.process_name() + (f"-{role}" if as_thread else ""),
        version=version("trimtab"),
        controllers=list(setup.controllers),
        started_at=time.time(),
    )

    def beat_forever() -> None:
        while True:
            # An outage is for the role's own loop to log.
            with suppress(KnownError):
                chore()
            # A write, which a replica or a full Redis would refuse though it answers a ping.
            try:
                heartbeat.announce(client, config, me)
                outages.pop("Redis", None)
            except StoreUnavailable as error:
                outages["Redis"] = str(error)
            time.sleep(heartbeat.ANNOUNCE_SECONDS)

    def withdraw() -> None:
        if os.getpid() == pid:
            with suppress(KnownError):
                heartbeat.withdraw(client, config, me.name)

    threading.Thread(target=beat_forever, name="heartbeat", daemon=True).start()
    atexit.register(withdraw)


class RequestTally:
    """Adds this process's API requests to the fleet's count."""

    def __init__(self, transport: Transport, maintenance: Maintenance) -> None:
        self._transport = transport
        self._maintenance = maintenance
        self._added: Counter[tuple[str, str]] = Counter()

    def add_new(self) -> None:
        sent = self._transport.requests()
        if new := sent - self._added:
            self._maintenance.tally(metrics.of_requests(self._transport.authority, new))
            self._added = sent
