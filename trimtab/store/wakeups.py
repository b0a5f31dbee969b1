"""Celery messages that say only "this controller has work". Losing or repeating one is harmless."""

import threading
import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import kombu

from trimtab.config.schema import Config
from trimtab.logs import log
from trimtab.store.connection import ROOT, SOCKET_OPTIONS, sentinel_options, server_options

RECONCILE_TASK = "trimtab.reconcile"
BROKER_PREFIX = f"{ROOT}broker:"
QUEUE_PREFIX = "reconcile."
MAINTENANCE_QUEUE = "upkeep"


def queue_of(controller: str) -> str:
    return QUEUE_PREFIX + controller


class Broker(NamedTuple):
    """Our Redis, in kombu's terms."""

    url: str
    tls: dict[str, Any] | None
    options: dict[str, Any]

    @classmethod
    def of(cls, config: Config) -> "Broker":
        # Work is ordered in our own queue, so one list per Celery queue is enough.
        options = {**SOCKET_OPTIONS, "global_keyprefix": BROKER_PREFIX, "priority_steps": [0]}
        if sentinels := config.sentinels:
            login = {"username": sentinels.username, "password": sentinels.password}
            urls = (
                _url("sentinel", {**login, "host": host, "port": port, "db": sentinels.db})
                for host, port in sentinels.addresses
            )
            options |= {
                "master_name": sentinels.primary,
                "sentinel_kwargs": sentinel_options(config),
            }
            return cls(";".join(urls), None, options)
        # kombu reads a URL's query otherwise than redis-py does, so it is given none.
        server = server_options(config)
        tls = {name: value for name, value in server.items() if name.startswith("ssl_")}
        # `tls` alone turns TLS on. With rediss://, Celery warns falsely that it is unverified.
        return cls(_url("redis", server), tls or None, options)


def _url(scheme: str, server: dict[str, Any]) -> str:
    login = ":".join(quote(server.get(part) or "", safe="") for part in ("username", "password"))
    host = f"[{server['host']}]" if ":" in server["host"] else server["host"]
    return f"{scheme}://{login}@{host}:{server.get('port', 6379)}/{server.get('db', 0)}"


class Waker:
    """Publishes by task name, so that watchers need not import Celery."""

    def __init__(self, config: Config) -> None:
        self._broker = Broker.of(config)
        self._lock = threading.Lock()
        self._producer: kombu.Producer | None = None

    def wake(self, controllers: Iterable[str]) -> None:
        with self._lock:
            try:
                for controller in controllers:
                    self._publish(controller)
            except Exception as error:
                # The work is already recorded, and workers resend wake-ups that never arrive.
                log.debug("could not send a wake-up", error=str(error))
                self._disconnect()

    def connect(self) -> None:
        """Spares the first wake-up the wait for kombu's imports. Redis may be down."""
        with self._lock, suppress(Exception):
            self._connected()

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _connected(self) -> kombu.Producer:
        if self._producer is None:
            url, tls, options = self._broker
            connection = kombu.Connection(
                url, ssl=tls, transport_options=options | {"max_retries": 0}
            )
            self._producer = kombu.Producer(connection.channel(), serializer="json")
        return self._producer

    def _publish(self, controller: str) -> None:
        task_id = str(uuid.uuid4())
        # The nameless exchange needs no binding, which a flushed Redis would have lost.
        self._connected().publish(
            [[controller], {}, {}],
            exchange="",
            routing_key=queue_of(controller),
            correlation_id=task_id,
            headers={
                "lang": "py",
                "task": RECONCILE_TASK,
                "id": task_id,
                "shadow": f"reconcile {controller}",
                "argsrepr": controller,
            },
        )

    def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.connection.collect()
