"""Writes the pages of the API reference, which autodoc fills from the docstrings.

They show what tests/sdk/surface.txt pins and nothing else, since what the docs show must last.
"""

import inspect
import re
from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass
from importlib import import_module
from pathlib import Path
from textwrap import indent
from typing import Any, get_type_hints

from sphinx.pycode import ModuleAnalyzer
from sphinx.util.inspect import stringify_signature
from sphinx.util.typing import stringify_annotation

import trimtab

MODULES = ("trimtab", "trimtab.testing", "trimtab.go")
SECTIONS = ("Classes", "Built-in kinds", "Errors", "Functions", "Types and constants")
MADE_BY_TRIMTAB = ("Author", "Counter", "Histogram", "Index", "LimitedCall", "Pass", "Total")


def write_pages(surface: Path, folder: Path) -> None:
    pinned = re.findall(r"^trimtab\.[\w.]+", surface.read_text(), re.MULTILINE)
    folder.mkdir()
    for module in MODULES:
        (folder / f"{module}.rst").write_text("\n\n".join(_page(module, pinned)) + "\n")


def _page(module: str, pinned: Sequence[str]) -> Iterator[str]:
    def inside(path: str) -> list[str]:
        return [each.rpartition(".")[2] for each in pinned if each.rpartition(".")[0] == path]

    values = {name: getattr(import_module(module), name) for name in inside(module)}
    yield f"{module}\n{'=' * len(module)}\n\n.. automodule:: {module}"
    for section in SECTIONS:
        if names := sorted(name for name in values if _section_of(values[name]) == section):
            yield f"{section}\n{'-' * len(section)}"
        for name in names:
            if section == "Functions":
                yield f".. autofunction:: {name}"
            elif section == "Types and constants":
                yield f".. py:data:: {name}\n\n{indent(_docstring_of_data(module, name), '   ')}"
            else:
                yield _class(name, values[name], inside(f"{module}.{name}"))


def _section_of(value: object) -> str:
    if inspect.isclass(value):
        is_kind = value.__module__ == "trimtab.kinds"
        return "Errors" if issubclass(value, Exception) else SECTIONS[is_kind]
    return "Functions" if inspect.isfunction(value) else "Types and constants"


def _class(name: str, cls: type, members: Sequence[str]) -> str:
    has_constructor = "__init__" in members or is_dataclass(cls) or issubclass(cls, tuple)
    is_made_by_users = has_constructor and name not in MADE_BY_TRIMTAB
    parts = list(_bases(cls))
    if "__init_subclass__" in members:
        signature = inspect.signature(cls.__init_subclass__)
        keywords = stringify_signature(signature, show_return_annotation=False)
        parts.append(f"A subclass takes the keywords ``{keywords[1:-1].removeprefix('*, ')}``.")
    parts += [_member(name, cls, each) for each in members if not each.startswith("_")]
    # An empty signature hides a constructor that only Trimtab calls.
    head = f".. autoclass:: {name}{'' if is_made_by_users else '()'}"
    return "\n\n".join([head, *(indent(each, "   ") for each in parts)])


def _bases(cls: type) -> Iterator[str]:
    public = {getattr(trimtab, name): name for name in trimtab.__all__}
    public[import_module("trimtab.go").Struct] = "go.Struct"
    above = [base for base in cls.__mro__[1:] if base in public]
    nearest = [base for base in above if not any(base in each.__mro__[1:] for each in above)]
    if links := [f":class:`~trimtab.{public[base]}`" for base in nearest]:
        yield f"Extends {' and '.join(links)}."


def _member(owner: str, cls: type, name: str) -> str:
    member: Any = inspect.getattr_static(cls, name, None)
    if isinstance(member, trimtab.At):
        return f".. py:attribute:: {name}\n\n   The field `{'.'.join(member._steps)}`."
    if cls.__module__ == "trimtab.kinds" and name in vars(cls):  # Made at run time, untyped.
        return "" if name == "kind" else f".. py:attribute:: {name}\n\n   {member.__doc__}"
    if isinstance(member, property):
        return f".. autoproperty:: {owner}.{name}"
    if inspect.isfunction(getattr(member, "__func__", member)):
        return f".. automethod:: {owner}.{name}"
    return _attribute(cls, name)


def _attribute(cls: type, name: str) -> str:
    """autodoc would print pydantic's validators as a part of the type, and not the default."""
    lines = [f".. py:attribute:: {name}"]
    if hint := get_type_hints(cls).get(name):
        lines.append(f":type: {stringify_annotation(hint, 'smart')}")
    field = getattr(cls, "model_fields", {}).get(name)
    if field and isinstance(field.default, str | float | int | None):
        lines.append(f":value: {field.default!r}")
    for base in cls.__mro__:
        if base.__module__.startswith("trimtab"):
            found = ModuleAnalyzer.for_module(base.__module__).find_attr_docs()
            if docstring := found.get((base.__name__, name)):
                return "\n   ".join([*lines, "", *docstring])
    return "\n   ".join(lines)


def _docstring_of_data(module: str, name: str) -> str:
    """autodoc looks for it only in the module that exports the name, not in that which sets it."""
    source = inspect.getsource(import_module(module))
    imported = re.search(rf"^from (\S+) import .*\b{name}\b", source, re.MULTILINE)
    home = ModuleAnalyzer.for_module(imported[1] if imported else module)
    return "\n".join(home.find_attr_docs()["", name])
