"""Applies each controller's demo object, and narrates its conditions."""

import time
from collections.abc import Callable
from contextlib import suppress

from trimtab.config.setup import Setup
from trimtab.errors import AlreadyExists, ApiError
from trimtab.kube.client import Api
from trimtab.kube.merge_patch import merged
from trimtab.kube.objects import Object

NARRATED_SECONDS = 120
"""After this long without news, the demos are over."""


class Demo:
    def __init__(self, api: Api, setup: Setup, say: Callable[[str], None]) -> None:
        self._api = api
        self._say = say
        self._waiting: list[Object] = []
        self._created: list[Object] = []
        self._news_at = time.monotonic()
        self._said: set[str] = set()
        for spec in setup.roots:
            if demo := spec.controller.demo:
                namespace = next(iter(spec.settings.namespaces), "default")
                placed = {"metadata": {"namespace": namespace}} if demo.kind.namespaced else {}
                self._waiting.append(demo.from_json(merged(demo.to_json(), placed)))

    def advance(self) -> None:
        for obj in list(self._waiting):
            try:
                with suppress(AlreadyExists):
                    self._api.create(obj.kind, obj.to_json())
            except ApiError as error:
                self._say_once(obj, f"cannot be created yet: {error}")
            else:
                self._waiting.remove(obj)
                self._created.append(obj)
                self._say_once(obj, "created")
        if time.monotonic() - self._news_at > NARRATED_SECONDS:
            self._created.clear()
        for obj in self._created:
            with suppress(ApiError):
                self._narrate(obj)

    def _narrate(self, obj: Object) -> None:
        live = self._api.get(obj.kind, obj.key)
        conditions = (live or {}).get("status", {}).get("conditions") or []
        for condition in (each for each in conditions if each["status"] == "True"):
            detail = condition.get("message") or condition.get("reason", "")
            self._say_once(obj, f"{condition['type']}: {detail}")

    def _say_once(self, obj: Object, news: str) -> None:
        line = f"Demo: {obj.kind.name} {obj.key} {news}"
        if line not in self._said:
            self._said.add(line)
            self._news_at = time.monotonic()
            self._say(line)
