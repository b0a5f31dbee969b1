"""What the threads of one pod tell each other."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from trimtab.kube.builtin import Pod
from trimtab.sandbox.pods.status import ContainerState, PodState


class SharedState:
    def __init__(self, pod: Pod) -> None:
        self.pod = pod
        """As the API server last showed it."""
        self.state = PodState(began=datetime.now(UTC))
        self.deadline: float | None = None
        """Once the pod must stop: when its grace period ends, on the monotonic clock."""
        self.gone = False
        self._changed = threading.Condition()

    @property
    def stopping(self) -> bool:
        return self.deadline is not None

    def container(self, name: str) -> ContainerState:
        return self.state.containers.get(name, ContainerState())

    def post(self, **changes: Any) -> None:
        with self._changed:
            self.state = replace(self.state, **changes)
            self._changed.notify_all()

    def post_container(self, name: str, **changes: Any) -> None:
        with self._changed:
            changed = replace(self.container(name), **changes)
            self.post(containers={**self.state.containers, name: changed})

    def stop_within(self, seconds: float) -> None:
        """A later call can only shorten the time."""
        with self._changed:
            self.deadline = min(time.monotonic() + seconds, self.deadline or float("inf"))
            self.wake()

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def wait(self, until: Callable[[], object], seconds: float | None = None) -> bool:
        with self._changed:
            return bool(self._changed.wait_for(until, seconds))

    def exclusively(self) -> threading.Condition:
        return self._changed
