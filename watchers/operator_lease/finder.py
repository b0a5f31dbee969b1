"""Finds the Leases of one name in every namespace, without listing them again and again.

A list of all namespaces reads every node's Lease from etcd, whatever its field selector.
"""

import threading
from contextlib import closing

from trimtab.errors import ApiError
from trimtab.kube.client import Api, Watch
from trimtab.kube.kinds import Key
from trimtab.kube.leases import keys_named, watch_named

WATCH_SECONDS = 60


class LeaseFinder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._keys: frozenset[Key] = frozenset()
        self._version = ""
        self._watch: Watch | None = None
        self._follower: threading.Thread | None = None

    def keys(self, api: Api) -> frozenset[Key]:
        """Opens a watch if none is open, so that a failure to watch is the caller's."""
        if not (self._follower and self._follower.is_alive()):
            if not self._version:
                self._keys, self._version = keys_named(api, self._name)
            self._watch = watch_named(api, self._name, self._version, WATCH_SECONDS)
            self._follower = threading.Thread(
                target=self._follow, args=(self._watch,), name="leases", daemon=True
            )
            self._follower.start()
        return self._keys

    def stop(self) -> None:
        if self._watch:
            self._watch.close()

    def _follow(self, watch: Watch) -> None:
        try:
            with closing(watch):
                for event in watch:
                    if event.type == "ADDED":
                        self._keys |= {Key.of(event.body)}
                    elif event.type == "DELETED":
                        self._keys -= {Key.of(event.body)}
                    self._version = event.body["metadata"]["resourceVersion"]
        except ApiError:
            self._version = ""
