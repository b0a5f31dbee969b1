"""What the parts of `Controller` share: the declaration that their decorators add to."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from trimtab.sdk.checks import Checks
from trimtab.sdk.coroutines import on_event_loop
from trimtab.spec.declarations import (
    Declaration,
)

F = TypeVar("F", bound=Callable[..., Any])
Decorator = Callable[[F], F]


class Declaring:
    _declared: Declaration
    _check: Checks

    @property
    def name(self) -> str:
        """The name that it was given."""
        return self._declared.name

    def _set(self, **fields: Any) -> None:
        self._declared = replace(self._declared, **fields)

    def _add(self, **items: object) -> None:
        self._set(**{name: (*getattr(self._declared, name), item) for name, item in items.items()})

    def _checked(self, function: F, *parameters: str) -> F:
        self._check.plain(function, *parameters)
        return function

    def _runnable(self, function: Callable[..., Any], *parameters: str) -> Callable[..., Any]:
        self._check.signature(function, *parameters)
        return on_event_loop(function) if inspect.iscoroutinefunction(function) else function
