"""Connections to Redis, and the translation of its errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from trimtab.config.schema import Config
from trimtab.errors import ConfigError, StoreUnavailable

ROOT = "trimtab:"
SOCKET_SECONDS = 3


def connect(config: Config) -> redis.Redis:
    # No retries here: a script whose reply was lost may have run, and only its caller knows
    # whether running it again is safe.
    try:
        return redis.Redis.from_url(
            config.redis_url.get_secret_value(),
            socket_timeout=SOCKET_SECONDS,
            socket_connect_timeout=SOCKET_SECONDS,
            socket_keepalive=True,
            max_connections=4096,
            retry=Retry(NoBackoff(), 0),
        )
    except (ValueError, TypeError) as error:
        raise ConfigError(f"the Redis URL has a bad option: {error}") from None


def address_of(config: Config) -> str:
    """The URL's host and port, without its credentials."""
    return urlsplit(config.redis_url.get_secret_value()).netloc.rpartition("@")[2]


@contextmanager
def translated_errors(config: Config) -> Iterator[None]:
    try:
        yield
    except (redis.RedisError, OSError) as error:
        raise StoreUnavailable(f"Redis at {address_of(config)} is unavailable: {error}") from error


def check_access(client: redis.Redis, config: Config) -> None:
    """Tell a wrong URL, which raises `ConfigError`, from a Redis that is down for now."""
    with translated_errors(config):
        try:
            client.ping()
        except TypeError as error:
            raise ConfigError(f"the Redis URL has a bad option: {error}") from None
        except redis.RedisError as error:
            refused = isinstance(error, redis.AuthenticationError | redis.InvalidResponse)
            if refused or "DB index" in str(error) or "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise ConfigError(
                    f"the Redis URL for {address_of(config)} is wrong: {error}"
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
