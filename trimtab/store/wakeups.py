"""Celery messages that say only "this controller has work". Losing or repeating one is harmless."""

import ssl
import threading
import uuid
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import quote

import kombu

from trimtab.config.schema import Config
from trimtab.logs import log
from trimtab.store.connection import ROOT, SOCKET_OPTIONS, sentinel_options

RECONCILE_TASK = "trimtab.reconcile"
BROKER_PREFIX = f"{ROOT}broker:"
QUEUE_PREFIX = "reconcile."
UPKEEP_QUEUE = "upkeep"


def queue_of(controller: str) -> str:
    return QUEUE_PREFIX + controller


class Broker(NamedTuple):
    """Our Redis, in kombu's terms."""

    url: str
    tls: dict[str, Any] | None
    options: dict[str, Any]

    @classmethod
    def of(cls, config: Config) -> "Broker":
        url = config.redis_url.get_secret_value()
        # Work is ordered in our own queue, so one list per Celery queue is enough.
        options = {**SOCKET_OPTIONS, "global_keyprefix": BROKER_PREFIX, "priority_steps": [0]}
        if sentinels := config.sentinels:
            login = ":".join(
                quote(each or "", safe="") for each in (sentinels.username, sentinels.password)
            )
            hosts = (
                f"[{h}]:{port}" if ":" in h else f"{h}:{port}" for h, port in sentinels.addresses
            )
            url = ";".join(f"sentinel://{login}@{host}/{sentinels.db}" for host in hosts)
            options |= {
                "master_name": sentinels.primary,
                "sentinel_kwargs": sentinel_options(config),
            }
        # Unlike redis-py, kombu verifies no certificate unless it is told to.
        tls = {"ssl_cert_reqs": ssl.CERT_REQUIRED} if url.startswith("rediss:") else None
        return cls(url, tls, options)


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

    def _publish(self, controller: str) -> None:
        if self._producer is None:
            url, tls, options = self._broker
            connection = kombu.Connection(
                url, ssl=tls, transport_options=options | {"max_retries": 0}
            )
            self._producer = kombu.Producer(connection.channel(), serializer="json")
        task_id = str(uuid.uuid4())
        # The nameless exchange needs no binding, which a flushed Redis would have lost.
        self._producer.publish(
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
