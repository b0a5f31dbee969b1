"""Loopback ports, picked so that sandboxes side by side never share one."""

import atexit
import random
import socket
import threading

from trimtab.errors import ConfigError

# Below the ephemeral range, where no outgoing connection can take a port that we have picked.
_BLOCKS = range(12000, 32000, 100)
_unused_ports: list[int] = []
_picking = threading.Lock()


def free_port() -> int:
    """One that no other sandbox is given, even while nothing listens on it."""
    with _picking:
        while True:
            if not _unused_ports:
                _claim_a_block()
            elif probe := _bound_to(port := _unused_ports.pop()):
                probe.close()
                return port


def _claim_a_block() -> None:
    """A block of ports belongs to the process that holds its first, until that process ends."""
    for first in random.SystemRandom().sample(_BLOCKS, len(_BLOCKS)):
        if claim := _bound_to(first):
            atexit.register(claim.close)
            _unused_ports.extend(range(first + 1, first + _BLOCKS.step))
            return
    raise ConfigError(f"no port is free between {_BLOCKS.start} and {_BLOCKS.stop}")


def _bound_to(port: int) -> socket.socket | None:
    bound = socket.socket()
    try:
        bound.bind(("127.0.0.1", port))
    except OSError:
        bound.close()
        return None
    return bound
