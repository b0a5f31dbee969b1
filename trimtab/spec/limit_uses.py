"""Finds the limits that a controller's code names, so that an undeclared one fails as it loads."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType

from trimtab.spec.limits import Limit


def limits_behind(functions: Iterable[object]) -> Iterator[Limit]:
    """Also through the functions, classes and modules of their own package."""
    pending, seen = list(functions), set()
    while pending:
        value = pending.pop()
        if isinstance(value, Limit):
            yield value
        elif isinstance(value, FunctionType) and value not in seen:
            seen.add(value)
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # The cell is empty.
                    pending.append(cell.cell_contents)
            if _package(value) != "trimtab":
                pending += _named_by(value)


def _named_by(function: FunctionType) -> Iterator[object]:
    names, entered = set(_names_in(function.__code__)), set()
    scopes: list[Mapping[str, object]] = [function.__globals__]
    while scopes:
        scope = scopes.pop()
        for value in [scope[name] for name in names & scope.keys()]:
            if isinstance(value, Limit):
                yield value
            elif _package(value) != _package(function):
                continue
            elif isinstance(value, FunctionType):
                yield value
            elif id(value) not in entered:
                entered.add(id(value))
                scopes.append(vars(value))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _package(value: object) -> str | None:
    if inspect.ismodule(value):
        return value.__name__.partition(".")[0]
    if inspect.isclass(value) or inspect.isfunction(value):
        return (value.__module__ or "").partition(".")[0]
    return None
