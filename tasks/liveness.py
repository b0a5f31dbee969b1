"""A Celery worker can look well and yet take no messages, most often after a reconnect."""

from celery.worker import state

from trimtab.config.setup import Setup
from trimtab.errors import StoreUnavailable
from trimtab.roles.health import LivenessCheck
from trimtab.store.connection import connect, translated_errors
from trimtab.store.heartbeat import ANNOUNCE_SECONDS
from trimtab.store.wakeups import BROKER_PREFIX, MAINTENANCE_QUEUE, queue_of


class ConsumerCheck:
    def __init__(self, setup: Setup, slots: int) -> None:
        self._config = setup.config
        self._redis = connect(setup.config)
        self._queues = [MAINTENANCE_QUEUE, *map(queue_of, setup.controllers)]
        self._slots = slots
        self._taken = 0
        self._liveness = LivenessCheck(
            "messages wait, and this worker takes none", ANNOUNCE_SECONDS
        )

    def check(self) -> None:
        taken_before, self._taken = self._taken, state.all_total_count[0]
        is_full = len(state.active_requests) >= self._slots
        is_stopping = state.should_stop is not None
        if self._taken > taken_before or is_full or is_stopping or not self._messages_wait():
            self._liveness.beat()

    def _messages_wait(self) -> bool:
        try:
            with translated_errors(self._config):
                return bool(self._redis.exists(*(BROKER_PREFIX + name for name in self._queues)))
        except StoreUnavailable:
            return False
