"""Connections to Redis, and the translation of its errors."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from trimtab.config.schema import Config
from trimtab.errors import ConfigError, StoreUnavailable
from trimtab.kube.tls import EXCLUDED_FLAGS, INCLUDED_FLAGS, tls_problem
from trimtab.store import failover

ROOT = "trimtab:"
SOCKET_OPTIONS = {"socket_timeout": 3, "socket_connect_timeout": 3, "socket_keepalive": True}
OLDEST = (6, 2)
# Before version 7, Redis words these differently, and puts a script's digest first.
_FORBIDDEN = re.compile(
    "^unknown command|ACL failure in script|Unknown Redis command|The user executing the script"
)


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
        options["connection_class"] = failover.SentinelConnection
        primary: redis.Redis = asked.master_for(sentinels.primary, db=sentinels.db, **options)
        return primary
    options |= server_options(config)
    is_tls = "connection_class" in options
    options["connection_class"] = failover.TlsConnection if is_tls else failover.Connection
    try:
        return redis.Redis.from_pool(redis.ConnectionPool(**options))
    except (ValueError, TypeError) as error:
        raise ConfigError(f"the Redis URL has a bad option: {error}") from None


def server_options(config: Config) -> dict[str, Any]:
    """Where one server is and how to log in, as redis-py names them. The URL has the last word."""
    url = config.redis_url.get_secret_value()
    options: dict[str, Any] = {}
    if config.redis_password:
        options["password"] = config.redis_password.get_secret_value()
    if url.startswith("rediss:"):
        # Spelt out for kombu, which verifies no certificate unless it is told to.
        options |= {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
        options["ssl_include_verify_flags"] = [INCLUDED_FLAGS]
        options["ssl_exclude_verify_flags"] = [EXCLUDED_FLAGS]
        if config.redis_ca_file:
            options["ssl_ca_certs"] = str(config.redis_ca_file)
    try:
        options |= parse_url(url)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise ConfigError(f"the Redis URL has a bad option: {error}") from None
    if authorities := options.get("ssl_ca_certs"):
        _check_authorities(authorities)
    return options


def _check_authorities(path: str) -> None:
    """redis-py would report a bad file as an outage, and we would wait for ever."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError as error:
        problem = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise ConfigError(f"redis_ca_file {path}: {problem}") from None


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
    """Tell a wrong or unfit Redis, which raises `ConfigError`, from one that is down for now."""
    _log_in(client, config)
    with required(config, "run INFO"):
        # INFO, because managed services often forbid CONFIG.
        facts = client.info()
    version = str(facts.get("redis_version", ""))
    if (numbers := tuple(map(int, re.findall(r"\d+", version)))) and numbers < OLDEST:
        raise ConfigError(
            f"Redis at {address_of(config)} is version {version}, and Trimtab needs Redis "
            f"{'.'.join(map(str, OLDEST))} or newer"
        )
    if facts.get("cluster_enabled"):
        raise _in_cluster_mode(config)
    if "sentinel" in (facts.get("redis_mode"), facts.get("server_mode")):
        raise ConfigError(f"Redis at {address_of(config)} is a Sentinel; use redis+sentinel://")
    with required(config, "run scripts (SCRIPT LOAD and EVALSHA)"):
        client.evalsha(client.script_load("return 1"), 0)
    with required(config, f"use the keys {ROOT}*"):
        client.exists(f"{ROOT}meta")
    policy = facts.get("maxmemory_policy", "noeviction")
    if policy != "noeviction":
        raise ConfigError(
            f"Redis at {address_of(config)} evicts keys (maxmemory-policy {policy}), which would "
            "lose queued work and claims; set maxmemory-policy to noeviction"
        )


@contextmanager
def required(config: Config, ability: str) -> Iterator[None]:
    """Like `translated_errors`, but what is forbidden or renamed away is a `ConfigError`."""
    with translated_errors(config):
        try:
            yield
        except redis.ResponseError as error:
            is_forbidden = isinstance(error, redis.exceptions.NoPermissionError)
            if not (is_forbidden or _FORBIDDEN.search(str(error))):
                raise
            reason = re.split(r" script: [0-9a-f]{40}|, with args", str(error))[0]
            raise ConfigError(
                f"Redis at {address_of(config)} must let this user {ability}: {reason}"
            ) from None


def _in_cluster_mode(config: Config) -> ConfigError:
    return ConfigError(
        f"Redis at {address_of(config)} is in cluster mode, which is not supported; "
        "use one with cluster mode off"
    )


def _log_in(client: redis.Redis, config: Config) -> None:
    with required(config, "run PING and SELECT"):
        try:
            client.ping()
        except TypeError as error:
            raise ConfigError(f"the Redis URL has a bad option: {error}") from None
        except redis.RedisError as error:
            if problem := tls_problem(error):
                raise ConfigError(
                    f"Redis at {address_of(config)} {problem}; check the URL and redis_ca_file"
                ) from None
            if "in cluster mode" in str(error):
                raise _in_cluster_mode(config) from None
            refused = isinstance(error, redis.AuthenticationError | redis.InvalidResponse)
            signs = ("DB index", "AuthenticationError")
            if refused or any(sign in str(error) for sign in signs):
                raise ConfigError(
                    f"the Redis URL for {address_of(config)} is wrong: {_briefly(error)}"
                ) from None
            raise


def erase(config: Config) -> int:
    """Delete every key of Trimtab's, and return how many there were."""
    client = connect(config)
    _log_in(client, config)
    with translated_errors(config):
        # The meta hash goes first, so that a running fleet starts over instead of seeing a part.
        found = list(client.scan_iter(f"{ROOT}*", count=1000))
        client.unlink(f"{ROOT}meta")
        rest = [key for key in found if key != f"{ROOT}meta".encode()]
        for start in range(0, len(rest), 1000):
            client.unlink(*rest[start : start + 1000])
    return len(found)
