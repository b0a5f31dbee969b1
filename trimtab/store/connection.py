"""Connections to Redis, and the translation of its errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from trimtab.config.schema import Config
from trimtab.errors import ConfigError, StoreUnavailable

ROOT = "trimtab:"
SOCKET_OPTIONS = {"socket_timeout": 3, "socket_connect_timeout": 3, "socket_keepalive": True}


def connect(config: Config) -> redis.Redis:
    # No retries here: a script whose reply was lost may have run, and only its caller knows
    # whether running it again is safe.
    options: dict[str, Any] = {
        **SOCKET_OPTIONS,
        "max_connections": 4096,
        "retry": Retry(NoBackoff(), 0),
    }
    if sentinels := config.sentinels:
        asked = redis.Sentinel(sentinels.addresses, sentinel_kwargs=sentinel_options(config))
        options |= {"username": sentinels.username, "password": sentinels.password}
        primary: redis.Redis = asked.master_for(sentinels.primary, db=sentinels.db, **options)
        return primary
    try:
        return redis.Redis.from_url(config.redis_url.get_secret_value(), **options)
    except (ValueError, TypeError) as error:
        raise ConfigError(f"the Redis URL has a bad option: {error}") from None


def sentinel_options(config: Config) -> dict[str, Any]:
    password = config.sentinel_password.get_secret_value() if config.sentinel_password else None
    return {**SOCKET_OPTIONS, "password": password, "retry": Retry(NoBackoff(), 0)}


def address_of(config: Config) -> str:
    """The URL's hosts and ports, without its credentials."""
    return config.redis_url.get_secret_value().split("/")[2].partition("?")[0].rpartition("@")[2]


@contextmanager
def translated_errors(config: Config) -> Iterator[None]:
    try:
        yield
    except (redis.RedisError, OSError) as error:
        raise StoreUnavailable(
            f"Redis at {address_of(config)} is unavailable: {_briefly(error)}"
        ) from error


def _briefly(error: Exception) -> str:
    # This one's text describes every connection, which in some versions includes the password.
    if isinstance(error, MasterNotFoundError):
        refused = "AuthenticationError" in str(error)
        return "a Sentinel refused sentinel_password" if refused else "no Sentinel names a primary"
    return str(error)


def check_access(client: redis.Redis, config: Config) -> None:
    """Tell a wrong URL, which raises `ConfigError`, from a Redis that is down for now."""
    with translated_errors(config):
        try:
            client.ping()
        except TypeError as error:
            raise ConfigError(f"the Redis URL has a bad option: {error}") from None
        except redis.RedisError as error:
            refused = isinstance(error, redis.AuthenticationError | redis.InvalidResponse)
            signs = ("DB index", "CERTIFICATE_VERIFY_FAILED", "AuthenticationError")
            if refused or any(sign in str(error) for sign in signs):
                raise ConfigError(
                    f"the Redis URL for {address_of(config)} is wrong: {_briefly(error)}"
                ) from None
            raise


def erase(config: Config) -> int:
    """Delete every key of Trimtab's, and return how many there were."""
    client = connect(config)
    check_access(client, config)
    with translated_errors(config):
        # The meta hash goes first, so that a running fleet starts over instead of seeing a part.
        found = list(client.scan_iter(f"{ROOT}*", count=1000))
        client.unlink(f"{ROOT}meta")
        rest = [key for key in found if key != f"{ROOT}meta".encode()]
        for start in range(0, len(rest), 1000):
            client.unlink(*rest[start : start + 1000])
    return len(found)
