"""Lets many threads share one round trip. Whichever comes first makes it for all that wait."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WEIGHT = 100
"""Of one group. Its first item may weigh more."""


@dataclass(eq=False)
class _Waiter(Generic[Item, Result]):
    item: Item
    weight: int
    turn: threading.Lock = field(default_factory=threading.Lock)
    """Released once there is an outcome, or else when this thread is to make the next trip."""
    outcome: tuple[Result] | BaseException | None = None


class GroupCommit(Generic[Item, Result]):
    """`send` returns a result for each item. `is_gathered(n)` says that n are enough to send."""

    def __init__(
        self,
        send: Callable[[Sequence[Item]], Sequence[Result]],
        is_gathered: Callable[[int], bool],
    ) -> None:
        self.gather_until = 0.0
        """On the monotonic clock. Until then, a trip waits for enough items."""
        self._send = send
        self._is_gathered = is_gathered
        self._lock = threading.Condition(threading.Lock())
        self._waiting: list[_Waiter[Item, Result]] = []
        self._is_led = False

    def submit(self, item: Item, weight: int = 1) -> Result:
        """Raises what `send` raised for the item's group."""
        waiter: _Waiter[Item, Result] = _Waiter(item, weight)
        waiter.turn.acquire()
        with self._lock:
            self._waiting.append(waiter)
            follows, self._is_led = self._is_led, True
            if follows and self._is_gathered(len(self._waiting)):
                self._lock.notify()
        if follows:
            waiter.turn.acquire()
        if waiter.outcome is None:
            self._lead()
        if isinstance(waiter.outcome, tuple):
            return waiter.outcome[0]
        assert waiter.outcome
        raise waiter.outcome

    def _lead(self) -> None:
        group = self._gather()
        try:
            results = self._send([each.item for each in group])
            for waiter, result in zip(group, results, strict=True):
                waiter.outcome = (result,)
        except BaseException as error:
            for waiter in group:
                waiter.outcome = error
        with self._lock:
            self._is_led = bool(self._waiting)
            successor = self._waiting[:1]
        for waiter in (*group[1:], *successor):
            waiter.turn.release()

    def _gather(self) -> list[_Waiter[Item, Result]]:
        with self._lock:
            patience = self.gather_until - time.monotonic()
            if patience > 0:
                self._lock.wait_for(lambda: self._is_gathered(len(self._waiting)), patience)
            size, weight = 1, self._waiting[0].weight
            for waiter in self._waiting[1:]:
                weight += waiter.weight
                size += weight <= MOST_WEIGHT
            group, self._waiting = self._waiting[:size], self._waiting[size:]
        return group
