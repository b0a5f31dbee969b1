"""Celery messages that say only "this controller has work". Losing or repeating one is harmless."""

import ssl
import threading
import uuid
from collections.abc import Iterable
from typing import Any

import kombu

from trimtab.config.schema import Config
from trimtab.logs import log
from trimtab.store.connection import ROOT, SOCKET_SECONDS

RECONCILE_TASK = "trimtab.reconcile"
BROKER_PREFIX = f"{ROOT}broker:"
QUEUE_PREFIX = "reconcile."
UPKEEP_QUEUE = "upkeep"

TRANSPORT_OPTIONS = {
    "global_keyprefix": BROKER_PREFIX,
    "socket_timeout": SOCKET_SECONDS,
    "socket_connect_timeout": SOCKET_SECONDS,
    "socket_keepalive": True,
    # Work is ordered in our own queue, so one list per Celery queue is enough.
    "priority_steps": [0],
}


def queue_of(controller: str) -> str:
    return QUEUE_PREFIX + controller


def broker_tls(config: Config) -> dict[str, Any] | None:
    """Unlike redis-py, kombu verifies no certificate unless it is told to."""
    secure = config.redis_url.get_secret_value().startswith("rediss:")
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED} if secure else None


class Waker:
    """Publishes by task name, so that watchers need not import Celery."""

    def __init__(self, config: Config) -> None:
        self._config = config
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
            connection = kombu.Connection(
                self._config.redis_url.get_secret_value(),
                ssl=broker_tls(self._config),
                transport_options=TRANSPORT_OPTIONS | {"max_retries": 0},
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
