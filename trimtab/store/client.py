"""Runs the Lua operations that every change to the queue and the cache goes through."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any, NamedTuple

import orjson

from trimtab.config.schema import Config
from trimtab.errors import ConfigError, LeaderLockLost, StoreUnavailable
from trimtab.kube.codec import JSON
from trimtab.store.connection import address_of, check_access, connect, required
from trimtab.store.identity import Identity
from trimtab.store.seal import Seal
from trimtab.store.wakeups import BROKER_PREFIX, MAINTENANCE_QUEUE, QUEUE_PREFIX, Waker

LAYOUT = 1
"""The version of what is kept in Redis. Processes of another wait for its watchers to stop."""

_PARTS = (
    "base",
    "history",
    "workqueue",
    "ratelimit",
    "records",
    "cache",
    "claims",
    "streams",
    "permits",
    "shared",
    "noop_writes",
    "maintenance",
    "status",
    "dispatch",
)
SOURCE = "\n".join((files("trimtab.store") / "lua" / f"{part}.lua").read_text() for part in _PARTS)


class OtherLayout(StoreUnavailable):
    """Another version of Trimtab is using this Redis."""


class Reply(NamedTuple):
    result: JSON
    bodies: list[bytes]


class Store:
    """One process's access to Redis. Build it after a fork, and share it between threads."""

    def __init__(self, config: Config, identity: Identity, *, guest: bool = False) -> None:
        self.config = config
        self.seal = Seal(identity.seal_key)
        self.redis = connect(config)
        self.waker = Waker(config)
        self._owner = identity.owner
        self._script = self.redis.register_script(SOURCE)
        self._fleet = orjson.dumps(
            {
                "owner": identity.owner,
                "guest": guest,
                "layout": LAYOUT,
                "limit": config.concurrency,
                "lease": milliseconds(config.lease),
                "max_backoff": milliseconds(config.max_backoff),
                "broker_queues": BROKER_PREFIX + QUEUE_PREFIX,
                "maintenance_queue": BROKER_PREFIX + MAINTENANCE_QUEUE,
            }
        )

    def check(self) -> None:
        """Raise `ConfigError` unless this Redis lets us in and is ours to use."""
        check_access(self.redis, self.config)
        # A rolling update stops the other version only once this one is ready.
        with suppress(OtherLayout):
            self.call("checkpoint", stream="")

    def close(self) -> None:
        self.redis.close()
        self.waker.close()

    def call(self, operation: str, /, **request: Any) -> JSON:
        return self.exchange(operation, request).result

    def exchange(self, operation: str, request: JSON, bodies: Sequence[bytes] = ()) -> Reply:
        """Run one operation, and send the wake-ups that it asks for."""
        arguments = [self._fleet, operation.encode(), orjson.dumps(without_none(request)), *bodies]
        with required(self.config, "run our scripts' commands"):
            encoded, wakeups, *sealed = self._script(args=arguments)
        result = orjson.loads(encoded)
        self._raise_refusal(result)
        if woken := orjson.loads(wakeups):
            self.waker.wake(woken)
        return Reply(result, sealed)

    def _raise_refusal(self, result: JSON) -> None:
        if "lost" in result:
            raise LeaderLockLost("the leader lock has expired or been taken")
        if "foreign_owner" in result:
            raise ConfigError(
                f"Redis at {address_of(self.config)} belongs to {result['foreign_owner']}, but "
                f"this is {self._owner}; use another database, or erase it with `trimtab reset`"
            )
        if "other_layout" in result:
            raise OtherLayout(
                f"Redis at {address_of(self.config)} has layout {result['other_layout']}; this "
                f"version changes it to {LAYOUT} once the other version's watchers have stopped"
            )


def without_none(fields: JSON) -> JSON:
    """JSON's null is truthy in Lua."""
    return {name: value for name, value in fields.items() if value is not None}


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
