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
from trimtab.errors import StoreUnavailable, TrimtabError
from trimtab.kube.transport import Transport
from trimtab.serving.progress import outages
from trimtab.store import presence, totals
from trimtab.store.connection import connect
from trimtab.store.upkeep import Upkeep


def attend(setup: Setup, role: str, chore: Callable[[], None] = lambda: None) -> None:
    """Appear in `trimtab status` until this process ends, and do `chore` at each announcement."""
    config, pid = setup.config, os.getpid()
    client = connect(config)
    me = presence.Presence(
        role=role,
        name=presence.process_name(),
        version=version("trimtab"),
        controllers=list(setup.controllers),
        started_at=time.time(),
    )

    def announce_forever() -> None:
        while True:
            # An outage is for the role's own loop to log.
            with suppress(TrimtabError):
                chore()
            # A write, which a replica or a full Redis would refuse though it answers a ping.
            try:
                presence.announce(client, config, me)
                outages.pop("Redis", None)
            except StoreUnavailable as error:
                outages["Redis"] = str(error)
            time.sleep(presence.ANNOUNCE_SECONDS)

    def withdraw() -> None:
        if os.getpid() == pid:
            with suppress(TrimtabError):
                presence.withdraw(client, config, me.name)

    threading.Thread(target=announce_forever, name="attendance", daemon=True).start()
    atexit.register(withdraw)


class RequestTally:
    """Adds this process's API requests to the fleet's count."""

    def __init__(self, transport: Transport, upkeep: Upkeep) -> None:
        self._transport = transport
        self._upkeep = upkeep
        self._added: Counter[tuple[str, str]] = Counter()

    def add_new(self) -> None:
        sent = self._transport.requests()
        if new := sent - self._added:
            self._upkeep.tally(totals.of_requests(self._transport.authority, new))
            self._added = sent
