"""Connection pools and the like, which live as long as the process and hold no facts."""

import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from trimtab.spec.settings import Settings

T = TypeVar("T")


class _Place:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings  # Held, so that no other settings can come to have its id.
        self.lock = threading.Lock()
        self.made: list[Any] = []


_places: dict[tuple[Callable[[Any], Any], int], _Place] = {}
os.register_at_fork(after_in_child=_places.clear)


def client(make: Callable[[Any], T], settings: Settings) -> T:
    key = make, id(settings)
    place = _places.get(key) or _places.setdefault(key, _Place(settings))
    with place.lock:
        if not place.made:
            place.made.append(make(settings))
    made: T = place.made[0]
    return made
