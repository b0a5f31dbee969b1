"""Keeps a worker consuming, and its log readable, when Redis goes away and comes back."""

import logging
import time
from contextlib import suppress
from typing import Any

from celery.worker import consumer, state
from kombu import transport
from kombu.transport import redis as redis_transport

from trimtab.config.schema import Config
from trimtab.errors import StoreUnavailable
from trimtab.logs import Outage
from trimtab.store import failover
from trimtab.store.connection import (
    SOCKET_OPTIONS,
    check_access,
    connect,
    required,
    translated_errors,
)
from trimtab.store.wakeups import BROKER_PREFIX, MAINTENANCE_QUEUE


class _Closable(redis_transport.Channel):  # type: ignore[misc]
    def close(self) -> None:
        # kombu 5.7 abandons `close` when its pending read fails. The half-closed channel then
        # raises AttributeError on the second try, which ends a worker that has a task unacked.
        if self._in_poll:
            with suppress(Exception):
                self._brpop_read()
        super().close()


class Transport(redis_transport.Transport):  # type: ignore[misc]
    class Channel(_Closable):
        connection_class = failover.Connection
        connection_class_ssl = failover.TlsConnection


class SentinelTransport(redis_transport.SentinelTransport):  # type: ignore[misc]
    class Channel(_Closable, redis_transport.SentinelChannel):  # type: ignore[misc]
        pass


class Consumer(consumer.Consumer):  # type: ignore[misc]
    def ensure_connected(self, connection: Any) -> Any:
        """Celery's own pauses grow to 30 s, which would outlast the outage by as much."""
        config = self.app.conf.trimtab_setup.config
        outage = Outage()
        with connect(config) as client:
            while True:
                state.maybe_shutdown()
                try:
                    with translated_errors(config):
                        client.ping()
                except StoreUnavailable as error:
                    time.sleep(min(outage.failed(error), 0.5))
                else:
                    return super().ensure_connected(connection)


def check_broker(config: Config) -> None:
    """Celery would retry for ever what this user may not do. New Redis users have no channels."""
    with connect(config) as client:
        check_access(client, config)
        database = client.get_connection_kwargs().get("db", 0)
        with required(config, "use Celery's channels (&*)"), client.pubsub() as subscriber:
            subscriber.psubscribe(f"{BROKER_PREFIX}/{database}.celery.pidbox")
            subscriber.get_message(timeout=SOCKET_OPTIONS["socket_timeout"])
        with required(config, "use lists"):
            client.llen(BROKER_PREFIX + MAINTENANCE_QUEUE)


def install() -> None:
    transport.TRANSPORT_ALIASES.update(
        redis=f"{__name__}:Transport",
        rediss=f"{__name__}:Transport",
        sentinel=f"{__name__}:SentinelTransport",
    )
    for name in ("celery.worker.consumer.consumer", "kombu.mixins", "celery.worker.request"):
        logging.getLogger(name).addFilter(_outage_in_one_line)


def _outage_in_one_line(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, redis_transport.get_redis_error_classes().connection_errors):
        record.exc_info = None
    return True
