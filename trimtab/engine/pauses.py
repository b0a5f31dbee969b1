"""Pauses of controllers and of single objects.

They must outlast Redis, so they are entries in a ConfigMap, which no tenant can write.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from trimtab.errors import AlreadyExists, ConfigError, NotFound
from trimtab.kube.builtin import ConfigMap
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.installation import Home

PAUSE_LIST = "paused"
HANDED_BACK = " (handed back)"
"""Ends the entry of a paused controller that also keeps off its Lease."""
MAX_PAUSED = 2000
"""So many of the longest names fit in the ConfigMap."""

_OBJECT = "object."
_CARRIED_OVER = "carried-over."


class ObjectPause(NamedTuple):
    resource: str
    namespace: str
    name: str
    since: str

    @property
    def key(self) -> Key:
        return Key(self.namespace, self.name)


def is_handed_back(entry: str) -> bool:
    return entry.endswith(HANDED_BACK)


class PauseList:
    """One reading of the ConfigMap."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        self._entries = entries
        self.controllers = {name: since for name, since in entries.items() if "." not in name}
        """Since when each is paused."""

    @cached_property
    def objects(self) -> dict[str, ObjectPause]:
        """By UID, so that a pause does not pass to another object of the same name."""
        found = {}
        for name, text in self._entries.items():
            if name.startswith(_OBJECT):
                with suppress(ValueError, TypeError):
                    fields = map(str, decode(text.encode()))
                    found[name.removeprefix(_OBJECT)] = ObjectPause(*fields)
        return found

    @classmethod
    def read(cls, api: Api, home: Home) -> "PauseList":
        return cls((api.get(ConfigMap.kind, home.key(PAUSE_LIST)) or {}).get("data") or {})

    def holds(self, body: JSON) -> bool:
        return body["metadata"]["uid"] in self.objects

    def uids_by_key(self, kind: Kind) -> dict[str, str]:
        objects = self.objects.items()
        return {str(each.key): uid for uid, each in objects if each.resource == kind.resource}

    def has_carried_over(self, controller: str) -> bool:
        return _CARRIED_OVER + controller in self._entries

    def adding(self, kind: Kind, bodies: Iterable[JSON]) -> dict[str, str]:
        """The entries that pause these objects. Raises `ConfigError` if they do not fit."""
        pauses = {
            body["metadata"]["uid"]: [kind.resource, *Key.of(body), timestamp()]
            for body in bodies
            if not self.holds(body)
        }
        if pauses and len(self.objects) + len(pauses) > MAX_PAUSED:
            raise ConfigError(f"at most {MAX_PAUSED} objects can be paused; pause the controller")
        return {_OBJECT + uid: encode(pause).decode() for uid, pause in pauses.items()}

    def removing(self, kind: Kind, key: Key) -> dict[str, None]:
        named = (uid for uid, each in self.objects.items() if each[:3] == (kind.resource, *key))
        return dict.fromkeys(_OBJECT + uid for uid in named)


def carried_over(controller: str) -> dict[str, str]:
    return {_CARRIED_OVER + controller: timestamp()}


def write_entries(api: Api, home: Home, entries: Mapping[str, str | None]) -> None:
    name, change = home.key(PAUSE_LIST), {"data": dict(entries)}
    try:
        api.patch(ConfigMap.kind, name, change)
    except NotFound:
        with suppress(AlreadyExists):
            api.create(ConfigMap.kind, {"metadata": name._asdict()})
        api.patch(ConfigMap.kind, name, change)
