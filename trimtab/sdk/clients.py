"""Connection pools and the like, which live as long as the process and hold no facts."""

import asyncio
import atexit
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar, cast

from trimtab.aio.jobs import detached
from trimtab.logs import log
from trimtab.spec.settings import Settings

T = TypeVar("T")
Loop = asyncio.AbstractEventLoop

CLOSING_SECONDS = 5


class _Place:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings  # Held, so that no other settings can come to have its id.
        self.lock = threading.Lock()
        self.is_async = False
        """Then it works only on the event loop that it was made on."""
        self.made: dict[Loop | None, Any] = {}


class _Making:
    """An async `make` that is running or has ended. It belongs to no pass."""

    def __init__(self, making: Awaitable[Any], seconds: float) -> None:
        timed = asyncio.wait_for(making, seconds)
        self.task = asyncio.get_running_loop().create_task(timed, context=detached())

    @property
    def has_failed(self) -> bool:
        return self.task.done() and (self.task.cancelled() or self.task.exception() is not None)

    async def client(self) -> Any:
        return await asyncio.shield(self.task)


_places: dict[tuple[Callable[[Any], Any], int], _Place] = {}
os.register_at_fork(after_in_child=_places.clear)


def client(make: Callable[[Any], T], settings: Settings) -> T:
    key, loop = (make, id(settings)), asyncio._get_running_loop()
    place = _places.get(key) or _places.setdefault(key, _Place(settings))
    with place.lock:
        made = place.made.get(loop if place.is_async else None, place)
        if made is place or (isinstance(made, _Making) and made.has_failed):
            made = _made_by(make, settings, loop)
            place.is_async = _is_async(made) or any(map(_is_async, _parts_of(made)))
            place.made[loop if place.is_async else None] = made
    return cast(T, made.client() if isinstance(made, _Making) else made)


def _made_by(make: Callable[[Any], object], settings: Settings, loop: Loop | None) -> object:
    made = detached().run(make, settings)
    if not inspect.iscoroutine(made):
        return made
    if loop is None:
        made.close()
        raise TypeError(f"{made.__name__} is async, so await ctx.client(...) in an `async def`")
    return _Making(made, settings.timeout)


def _is_async(value: object) -> bool:
    members = (each for kind in type(value).__mro__ for each in vars(kind).values())
    return any(map(inspect.iscoroutinefunction, filter(inspect.isfunction, members)))


def _parts_of(value: object) -> list[object]:
    if isinstance(value, tuple | list):
        return [*value]
    return [*(value if isinstance(value, dict) else getattr(value, "__dict__", {})).values()]


@atexit.register
def close_clients() -> None:
    """Call each one's `aclose` or `close`. An async one is closed on its own event loop."""
    closing: list[Future[None]] = []
    while _places:
        for loop, made in _places.popitem()[1].made.items():
            if loop is None:
                _close_plain(made)
            elif loop.is_running():
                closing.append(asyncio.run_coroutine_threadsafe(_close_async(made), loop))
    if wait(closing, CLOSING_SECONDS).not_done:
        log.warning(f"a client did not close within {CLOSING_SECONDS} s")


def _close(made: object) -> object:
    close = getattr(made, "aclose", None) or getattr(made, "close", None)
    try:
        return close() if callable(close) else None
    except Exception as error:
        _report(made, error)
        return None


def _close_plain(made: object) -> None:
    if inspect.iscoroutine(closing := _close(made)):
        closing.close()  # It was made outside any loop, so there is none to await this on.


async def _close_async(made: object) -> None:
    if isinstance(made, _Making):
        if made.has_failed or made.task.cancel():
            return
        made = made.task.result()
    try:
        if inspect.isawaitable(closing := _close(made)):
            await closing
    except Exception as error:
        _report(made, error)


def _report(made: object, error: Exception) -> None:
    """Without the error's text, which no pass is there to redact."""
    log.warning("a client failed to close", client=type(made).__name__, error=type(error).__name__)
