"""Connections that leave a server once it is no longer the primary.

Managed services fail over by moving a name or an address. Connections that are already open stay
with the old server, which refuses every write but does not hang up.
"""

import os
import socket
import threading
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import redis

# What a replica says to a write, in a script too, and to a client that was blocked on a list.
_SIGNS_OF_A_REPLICA = ("read only replica", "instance state changed", "Link with MASTER is down")
_IS_A_REPLICA = "it is a read-only replica, not the primary"

_open: WeakSet["Connection"] = WeakSet()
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
                # Beneath TLS, whose state belongs to the thread that is using it.
                with suppress(OSError):
                    socket.socket.shutdown(connected, socket.SHUT_RDWR)


class TlsConnection(Connection, redis.SSLConnection):
    pass
