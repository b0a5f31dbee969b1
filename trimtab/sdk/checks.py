"""What authors get wrong in a declaration, each with its remedy."""

import inspect
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from trimtab.errors import ConfigError
from trimtab.kube.names import is_label_key
from trimtab.kube.objects import Object
from trimtab.spec.declarations import Backoff
from trimtab.spec.limits import Limit

_PATH = re.compile(r"[\w$-]+(\.[\w$-]+)*")


class Checks:
    def __init__(self, controller: str) -> None:
        self._controller = controller

    def signature(self, function: Callable[..., Any], *parameters: str) -> None:
        try:
            inspect.signature(function).bind(*parameters)
        except TypeError:
            raise self._error(f"write it as `{_heading(function, parameters)}`") from None

    def plain(self, function: Callable[..., Any], *parameters: str) -> None:
        self.signature(function, *parameters)
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise self._error(f"write it as `{_heading(function, parameters)}`, without async")

    def generator(self, function: Callable[..., Any], *parameters: str) -> None:
        self.signature(function, *parameters)
        if not (inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)):
            raise self._error(f"{function.__name__} must `yield` keys")

    def kind(self, kind: object, where: str) -> None:
        if not (isinstance(kind, type) and issubclass(kind, Object) and hasattr(kind, "kind")):
            given = getattr(kind, "__name__", repr(kind))
            raise self._error(f"{where} takes a subclass of Resource or View, not {given}")

    def versions(
        self, source: type[Object], target: type[Object], defined: Collection[type[Object]]
    ) -> None:
        for each in (source, target):
            self.kind(each, "convert(source, target)")
        if source.kind.resource != target.kind.resource or source.kind == target.kind:
            raise self._error(
                f"{source.__name__} and {target.__name__} must be two versions of one kind: "
                "give both the same `group` and `kind`"
            )
        for each in (source, target):
            if each not in defined:
                raise self._error(f"add {each.__name__} to `defines`, with the stored one first")

    def finalizer(self, name: object) -> None:
        if not (isinstance(name, str) and is_label_key(name)):
            raise self._error('name the finalizer, as in finalize("example.com/clean-up")')

    def paths(self, paths: Collection[str]) -> None:
        if isinstance(paths, str) or not all(_PATH.fullmatch(str(each)) for each in paths):
            raise self._error('`fields` takes a list of paths, as in ["spec.containers.name"]')

    def backoff(self, backoff: object) -> None:
        if not isinstance(backoff, Backoff | None):
            raise self._error("`backoff` takes a Backoff, as in Backoff(first=1, longest=300)")

    def limits(self, limits: object) -> None:
        if not (isinstance(limits, Collection) and all(isinstance(e, Limit) for e in limits)):
            raise self._error('`limits` takes a list, as in limits=[Limit("vendor", qps=10)]')

    def once(self, is_repeated: bool, what: str) -> None:
        if is_repeated:
            raise self._error(f"it calls {what} twice; make the two calls one")

    def first(self, earlier: object, what: str) -> None:
        if earlier:
            raise self._error(f"it has a {what} function already; call one from the other")

    def unique(self, name: str, taken: Collection[str], what: str) -> None:
        if name in taken:
            raise self._error(f"two {what} are named {name}; rename one")

    @contextmanager
    def within(self, what: str) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            raise self._error(f"{what}: {error}") from None

    def _error(self, problem: str) -> ConfigError:
        return ConfigError(f"controller {self._controller}: {problem}")


def _heading(function: Callable[..., Any], parameters: Collection[str]) -> str:
    return f"def {getattr(function, '__name__', 'function')}({', '.join(parameters)})"
