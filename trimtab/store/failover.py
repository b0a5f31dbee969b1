"""Connections that leave a server once it is no longer the primary.

Managed services fail over by moving a name or an address. Connections that are already open stay
with the old server, which refuses every write but does not hang up. Under Sentinel, an old
primary that was only frozen even takes writes again, until it is demoted some ten seconds later.
"""

import os
import socket
import threading
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import Any
from weakref import WeakSet

import redis
from redis.sentinel import SentinelManagedConnection

# What a replica says to a write, in a script too, and to a client that was blocked on a list.
_SIGNS_OF_A_REPLICA = ("read only replica", "instance state changed", "Link with MASTER is down")
_IS_A_REPLICA = "it is a read-only replica, not the primary"
SENTINEL_POLL_SECONDS = 0.5
"""Well within a `lease`, for which a new primary grants nothing."""

_Link = tuple[tuple[str, int], socket.socket]

_open: WeakSet["Connection"] = WeakSet()
_under_sentinel: WeakSet["SentinelConnection"] = WeakSet()
_lock = threading.Lock()
# A fork must not copy the lock while another thread holds it.
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


class Connection(redis.Connection):
    def on_connect_check_health(self, check_health: bool = True) -> None:
        super().on_connect_check_health(check_health)
        # A user who may not run INFO is told so by `check_access`.
        with suppress(redis.ResponseError):
            self.send_command("INFO", "replication", check_health=False)  # type: ignore[no-untyped-call]
            if "role:slave" in str(self.read_response()):
                self.disconnect()  # type: ignore[no-untyped-call]
                raise redis.ConnectionError(_IS_A_REPLICA)
        with _lock:
            _open.add(self)

    def read_response(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().read_response(*args, **kwargs)
        except redis.ResponseError as error:
            if not any(sign in str(error) for sign in _SIGNS_OF_A_REPLICA):
                raise
            self._end_all_to_this_server()
            self.disconnect()  # type: ignore[no-untyped-call]
            raise redis.ConnectionError(_IS_A_REPLICA) from None

    def _end_all_to_this_server(self) -> None:
        """A subscriber never writes, so it would never learn. Each owner sees the end as a loss."""
        with _lock:
            connections = list(_open)
        for each in connections:
            is_same = (each.host, each.port, each.pid) == (self.host, self.port, os.getpid())
            if is_same and (connected := each._sock):
                _hang_up(connected)


class TlsConnection(Connection, redis.SSLConnection):
    pass


class SentinelConnection(SentinelManagedConnection):
    def on_connect_check_health(self, check_health: bool = True) -> None:
        super().on_connect_check_health(check_health)
        with _lock:
            _under_sentinel.add(self)
            _start_following(os.getpid())


@cache
def _start_following(_pid: int) -> None:
    """Once in each process, as a fork has no threads."""
    threading.Thread(target=_follow_sentinels, name="sentinels", daemon=True).start()


def _follow_sentinels() -> None:
    while True:
        time.sleep(SENTINEL_POLL_SECONDS)
        for pool, sockets in _sockets_by_pool().items():
            # Work goes on while no Sentinel names a primary.
            with suppress(redis.RedisError, OSError):
                primary = pool.sentinel_manager.discover_master(pool.service_name)
                for address, connected in sockets:
                    if address != primary:
                        _hang_up(connected)


def _sockets_by_pool() -> dict[Any, list[_Link]]:
    with _lock:
        connections = [each for each in _under_sentinel if each.pid == os.getpid()]
    found: dict[Any, list[_Link]] = defaultdict(list)
    for each in connections:
        if connected := each._sock:
            found[each.connection_pool].append(((each.host, each.port), connected))
    return found


def _hang_up(connected: socket.socket) -> None:
    """Beneath TLS, whose state belongs to the thread that is using it."""
    with suppress(OSError):
        socket.socket.shutdown(connected, socket.SHUT_RDWR)
