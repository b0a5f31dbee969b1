"""Find controllers: by name among the installed ones, or in a file or module."""

import hashlib
import importlib
import importlib.util
import re
import sys
import traceback
from collections.abc import Sequence
from importlib.metadata import EntryPoint, distributions, entry_points
from pathlib import Path
from types import ModuleType

from trimtab.errors import ConfigError, unknown
from trimtab.sdk.controller import Controller, declaration_of
from trimtab.spec.declarations import Declaration

ENTRY_POINTS = "trimtab.controllers"
_OF_AN_EXTRA = re.compile(r"""(?P<name>[\w.-]+)[^;]*; *extra == ['"](?P<extra>[\w.-]+)['"]""")


def installed() -> list[str]:
    """Those that can run: an entry point that names an extra needs that extra's packages."""
    return sorted({each.name for each in entry_points(group=ENTRY_POINTS) if not _lacks(each)})


def _lacks(entry: EntryPoint) -> bool:
    requirements = (entry.dist.requires or []) if entry.dist and entry.extras else []
    needed = (_OF_AN_EXTRA.fullmatch(each) for each in requirements)
    names = (each["name"] for each in needed if each and each["extra"] in entry.extras)
    return not all(any(distributions(name=name)) for name in names)


def find_controllers(names: Sequence[str], loads: Sequence[str]) -> list[Declaration]:
    """The named controllers. Loaded ones are all enabled, unless `names` picks among them."""
    roots = _unique([each for load in loads for each in _load(load)])
    loaded = {each.name: each for each in roots}
    chosen = [loaded.get(name) or _installed(name, list(loaded)) for name in dict.fromkeys(names)]
    if not loaded.keys() & set(names):
        chosen += loaded.values()
    _unique([part for each in chosen for part in each.with_parts])
    return chosen


def _installed(name: str, loaded: Sequence[str]) -> Declaration:
    for entry in entry_points(group=ENTRY_POINTS, name=name):
        if entry.dist and _lacks(entry):
            extras = ",".join(entry.extras)
            raise ConfigError(f"controller {name}: install {entry.dist.name}[{extras}]")
        try:
            controller = entry.load()
        except ImportError as error:
            raise ConfigError(f"controller {name} cannot be imported: {error}") from None
        if not isinstance(controller, Controller) or controller.name != name:
            raise ConfigError(f"entry point {entry.value} is not a Controller named {name}")
        return declaration_of(controller)
    raise ConfigError(
        f"--controllers {name}: {unknown('controller', name, [*installed(), *loaded])}"
    )


def _load(target: str) -> list[Declaration]:
    try:
        module = _import_file(Path(target)) if is_path(target) else _import_module(target)
    except ConfigError as error:
        raise ConfigError(f"--load {target}: {error}") from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(Path(target).resolve())]
        where = f"line {lines[-1]}: " if lines else ""
        text = " ".join(str(error).split())
        raise ConfigError(f"--load {target}: {where}{type(error).__name__}: {text}") from None
    found = [each for each in vars(module).values() if isinstance(each, Controller)]
    if not found:
        raise ConfigError(f"--load {target}: it defines no Controller at its top level")
    return [declaration_of(each) for each in found]


def is_path(target: str) -> bool:
    return target.endswith(".py") or "/" in target


def _import_file(path: Path) -> ModuleType:
    path = path.resolve()
    # Its own name could be `tasks`, or that of any other module in use.
    name = f"trimtab_loaded_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    if name in sys.modules:
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise ConfigError("no such Python file")
    _search_last(path.parent)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _import_module(name: str) -> ModuleType:
    _search_last(Path.cwd())
    return importlib.import_module(name)


def _search_last(directory: Path) -> None:
    if str(directory) not in sys.path:
        sys.path.append(str(directory))


def _unique(controllers: Sequence[Declaration]) -> list[Declaration]:
    by_name: dict[str, Declaration] = {}
    for controller in controllers:
        if by_name.setdefault(controller.name, controller) != controller:
            raise ConfigError(f"two controllers are named {controller.name}; rename one")
    return list(by_name.values())
