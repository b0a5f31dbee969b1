"""Runs the Lua operations that every change to the queue and the cache goes through."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import orjson
from redis import ResponseError

from trimtab.config.schema import Config
from trimtab.errors import ApiError, ConfigError, LeaderLockLost, StoreUnavailable
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.logs import log
from trimtab.store.connection import address_of, check_access, connect, required
from trimtab.store.identity import Identity, current_seal_key
from trimtab.store.scripts import scripts
from trimtab.store.seal import Seal
from trimtab.store.wakeups import BROKER_PREFIX, MAINTENANCE_QUEUE, QUEUE_PREFIX, Waker

LAYOUT = 2
"""The version of what is kept in Redis. Processes of another wait for its watchers to stop."""
SEAL_CHECK_SECONDS = 1.0
"""How often, at most, a process reads the Secret because Redis has another seal key."""

_OTHER_SEAL = "Redis's contents are sealed with another key"


class OtherLayout(StoreUnavailable):
    """Another version of Trimtab is using this Redis."""


class Reply(NamedTuple):
    result: JSON
    bodies: list[bytes]


class Store:
    """One process's access to Redis. Build it after a fork, and share it between threads.

    With `api`, it follows when the Secret that holds the seal key is replaced.
    """

    def __init__(
        self, config: Config, identity: Identity, api: Api | None = None, *, guest: bool = False
    ) -> None:
        self.config = config
        self.redis = connect(config)
        self.waker = Waker(config)
        self._api = api
        self._guest = guest
        loaded = {each: self.redis.register_script(each.source) for each in {*scripts().values()}}
        self._scripts = {operation: loaded[script] for operation, script in scripts().items()}
        self._checking_seal = threading.Lock()
        self._seal_checked_at = -SEAL_CHECK_SECONDS
        self._assume(identity)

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
        reply = self._run(self._fleet, operation, request, bodies)
        if "other_seal" in reply.result:
            if time.monotonic() - self._seal_checked_at >= SEAL_CHECK_SECONDS:
                self.follow_seal_key()
            # What the request holds may be sealed with the old key, or belong to the old epoch.
            raise StoreUnavailable(_OTHER_SEAL)
        self._raise_refusal(reply.result)
        return reply

    def follow_seal_key(self) -> None:
        """Use the key that the Secret holds now. If the epoch has another, open a new epoch."""
        if self._api is None:
            return
        with self._checking_seal:
            self._seal_checked_at = time.monotonic()
            try:
                key = current_seal_key(self._api, self.config)
            except (ApiError, ConfigError) as error:
                raise StoreUnavailable(f"the seal key cannot be checked: {error}") from None
            if key is None:
                raise StoreUnavailable("the seal's Secret is gone; run `trimtab install` again")
            if key != self.identity.seal_key:
                log.warning("the seal key was replaced, so the cache is built again")
                self._assume(replace(self.identity, seal_key=key))
            self._run(self._described(seal_is_confirmed=True), "checkpoint", {"stream": ""}, ())

    def _assume(self, identity: Identity) -> None:
        self.identity = identity
        self.seal = Seal(identity.seal_key)
        self._fleet = self._described()

    def _described(self, **more: object) -> bytes:
        return orjson.dumps(
            {
                "owner": self.identity.owner,
                "seal": self.seal.digest(b"which key"),
                "guest": self._guest,
                "layout": LAYOUT,
                "limit": self.config.concurrency,
                "lease": milliseconds(self.config.lease),
                "max_backoff": milliseconds(self.config.max_backoff),
                "broker_queues": BROKER_PREFIX + QUEUE_PREFIX,
                "maintenance_queue": BROKER_PREFIX + MAINTENANCE_QUEUE,
                **more,
            }
        )

    def _run(self, fleet: bytes, operation: str, request: JSON, bodies: Sequence[bytes]) -> Reply:
        arguments = [fleet, operation.encode(), orjson.dumps(without_none(request)), *bodies]
        with required(self.config, "run our scripts' commands"):
            try:
                encoded, wakeups, *sealed = self._scripts[operation](args=arguments)
            except ResponseError as error:
                error.args = (scripts()[operation].located(str(error)),)
                raise
        if woken := orjson.loads(wakeups):
            self.waker.wake(woken)
        return Reply(orjson.loads(encoded), sealed)

    def _raise_refusal(self, result: JSON) -> None:
        if "lost" in result:
            raise LeaderLockLost("the leader lock has expired or been taken")
        if "foreign_owner" in result:
            raise ConfigError(
                f"Redis at {address_of(self.config)} belongs to {result['foreign_owner']}, but "
                f"this is {self.identity.owner}; use another database, or erase it with "
                "`trimtab reset`"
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
