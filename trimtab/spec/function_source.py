"""The source of a function, and of all that it refers to by name, in any module.

Source text, because bytecode differs between the Python versions of one fleet. And not the values
of globals, which may differ between two processes that run the same code.
"""

import ast
import inspect
import linecache
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from importlib.util import find_spec, resolve_name
from typing import NamedTuple

_PLAIN = (str, bytes, int, float, type(None))
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SDK = ("trimtab.kinds", "trimtab.kube.", "trimtab.sdk.", "trimtab.spec.", "trimtab.engine.")
"""These change with Trimtab's version."""


class _Module(NamedTuple):
    name: str
    package: str
    path: str


class _Import(NamedTuple):
    module: str
    """With leading dots if it is relative."""
    name: str
    """Empty for the module itself."""


class _Statement(NamedTuple):
    lines: range
    text: str
    names: frozenset[str]
    attributes: frozenset[str]
    imports: Sequence[_Import]


class _Outline(NamedTuple):
    statements: Sequence[_Statement]
    shaping: Mapping[str, Sequence[_Statement]]
    """By global name: the statements that define it, or that may change it."""
    imported: Mapping[str, Sequence[_Import]]
    """By global name. Under `*`, the modules that any name may come from."""


def source_behind(*roots: object) -> list[str]:
    """Of functions and classes. It does not depend on where their files are."""
    search = _Search()
    for root in roots:
        search.value(root)
    return [*search.values, *sorted(search.texts)]


class _Search:
    def __init__(self) -> None:
        self.texts: set[str] = set()
        self.values: list[str] = []
        self._seen: set[object] = set()
        self._pending: list[tuple[_Module, str, frozenset[str]]] = []

    def value(self, value: object) -> None:
        """What a closure or a partial holds has no global name to be found by."""
        if isinstance(value, _PLAIN):
            self.values.append(repr(value))
        elif isinstance(value, tuple):
            for each in value:
                self.value(each)
        elif isinstance(value, partial):
            self.value((value.func, value.args, tuple(sorted(value.keywords.items()))))
        elif inspect.ismethod(value):
            self.value((value.__func__, value.__self__))
        elif self._is_new(id(value)):
            self._code_of(value)
        while self._pending:
            self._name(*self._pending.pop())

    def _code_of(self, value: object) -> None:
        if inspect.isfunction(value):
            self.values.append(value.__qualname__)
            if module := _located(value.__globals__.get("__name__", "")):
                for statement in _outline(module).statements:
                    if value.__code__.co_firstlineno in statement.lines:
                        self._statement(module, statement)
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # The cell is empty.
                    self.value(cell.cell_contents)
        elif wrapped := getattr(value, "__wrapped__", None):
            self.value(wrapped)
        else:
            kind = value if inspect.isclass(value) else type(value)
            if module := _located(kind.__module__):
                self._name(module, kind.__qualname__.partition(".")[0], frozenset())

    def _statement(self, module: _Module, statement: _Statement) -> None:
        if self._is_new((module, statement.lines)):
            self.texts.add(statement.text)
            self._pending += [(module, name, statement.attributes) for name in statement.names]
            for each in statement.imports:
                self._import(module, each, statement.attributes)

    def _name(self, module: _Module, name: str, attributes: frozenset[str]) -> None:
        """If `name` is a module, `attributes` are what may be taken from it."""
        if not self._is_new((module, name, attributes)):
            return
        live = vars(sys.modules[module.name]).get(name) if module.name in sys.modules else None
        if type(live).__module__.startswith(("trimtab.sdk.", "trimtab.spec.", "trimtab.engine.")):
            return  # A controller or an index. It would lead on to every function registered.
        outline = _outline(module)
        for statement in outline.shaping.get(name, ()):
            self._statement(module, statement)
        starred = [each._replace(name=name) for each in outline.imported.get("*", ())]
        for each in (*outline.imported.get(name, ()), *starred):
            self._import(module, each, attributes)

    def _import(self, importer: _Module, wanted: _Import, attributes: frozenset[str]) -> None:
        with suppress(ImportError):  # A relative import outside a package.
            if module := _located(resolve_name(wanted.module, importer.package)):
                for name in [wanted.name] if wanted.name else attributes:
                    self._pending.append((module, name, attributes))
                    inner = f"{module.name}.{name}"
                    if module.name == module.package and self._is_new((inner, attributes)):
                        self._import(module, _Import(inner, ""), attributes)

    def _is_new(self, mark: object) -> bool:
        is_new = mark not in self._seen
        self._seen.add(mark)
        return is_new


def _located(name: str) -> _Module | None:
    """None for what is no part of a controller. It need not have been imported yet."""
    top = name.partition(".")[0]
    is_common = top in sys.stdlib_module_names or top.startswith("pydantic")
    if not name or is_common or name == "trimtab" or name.startswith(_SDK):
        return None
    if module := sys.modules.get(name):
        return _Module(name, module.__package__ or "", getattr(module, "__file__", None) or "")
    with suppress(Exception):  # This imports its parents, which may raise anything.
        if spec := find_spec(name):
            return _Module(name, spec.parent or "", spec.origin or "")
    return None


def _outline(module: _Module) -> _Outline:
    return _parsed(tuple(linecache.getlines(module.path)) if module.path.endswith(".py") else ())


@lru_cache(maxsize=256)
def _parsed(lines: tuple[str, ...]) -> _Outline:
    statements = []
    shaping: dict[str, list[_Statement]] = defaultdict(list)
    imported: dict[str, list[_Import]] = defaultdict(list)
    try:
        body = ast.parse("".join(lines)).body
    except SyntaxError:  # Edited since it was imported, or meant for another Python.
        body = []
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name, source in _imports_in(node):
                imported[name].append(source)
            continue
        inner = list(ast.walk(node))
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        span = range(first, (node.end_lineno or first) + 1)
        statement = _Statement(
            span,
            "".join(lines[span.start - 1 : span.stop - 1]).strip(),
            frozenset(_names_used(inner)),
            frozenset(each.attr for each in inner if isinstance(each, ast.Attribute)),
            [source for each in inner for _, source in _imports_in(each)],
        )
        statements.append(statement)
        for name in set(_shaped_by(node)):
            shaping[name].append(statement)
    return _Outline(statements, shaping, imported)


def _names_used(nodes: Sequence[ast.AST]) -> Iterator[str]:
    """A sweep that is given to `key_of` is named and not run, and would bring much code along."""
    calls = (each for each in nodes if isinstance(each, ast.Call))
    sweeps = {arg for c in calls if getattr(c.func, "attr", "") == "key_of" for arg in c.args}
    return (each.id for each in nodes if isinstance(each, ast.Name) and each not in sweeps)


def _imports_in(node: ast.AST) -> Iterator[tuple[str, _Import]]:
    """Each with the name that it binds."""
    if isinstance(node, ast.Import):
        for each in node.names:
            yield each.asname or each.name.partition(".")[0], _Import(each.name, "")
    elif isinstance(node, ast.ImportFrom):
        for each in node.names:
            source = _Import("." * node.level + (node.module or ""), each.name)
            yield each.asname or each.name, source


def _shaped_by(node: ast.AST) -> Iterator[str]:
    """As in `x = 1`, `x["a"] = 1`, `x.update(y)` and `@x.register`, also inside `if` or `try`."""
    if isinstance(node, _DEFINITIONS):
        yield node.name
        for each in node.decorator_list:
            if isinstance(each.func if isinstance(each, ast.Call) else each, ast.Attribute):
                yield from _root_of(each)
        return
    yield from (name for name, _ in _imports_in(node))
    if isinstance(node, ast.Expr) or isinstance(getattr(node, "ctx", None), ast.Store):
        yield from _root_of(node)
    for child in ast.iter_child_nodes(node):
        yield from _shaped_by(child)


def _root_of(node: ast.AST) -> Iterator[str]:
    while isinstance(node, ast.Expr | ast.Call | ast.Attribute | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    if isinstance(node, ast.Name):
        yield node.id
