"""Copies the executor, and all that it needs to run, into a folder that any image can mount.

That is this Python, its dynamic loader, and only the modules and libraries that a trial start
loads. The loader is named on the command line, so the image's own C library is never used, and
the synthesizer inherits no variable that would point it at ours.
"""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib.util import cache_from_source, find_spec
from pathlib import Path

from trimtab import ConfigError, TrimtabError

MOUNT = "/eno"
INSTALLER = ("trimtab", "eno", "install-executor")

_PORTABLE = Path(__file__).parent / "portable"
_STANDARD_LIBRARY = f"lib/python{sys.version_info.major}.{sys.version_info.minor}"
# The second line of imports are those that the standard library makes only when it needs them.
_TRIAL = """
import json, sys
sys.path += sys.argv[1:]
sys.modules["google"] = None  # CEL would load protobuf if it were there, and has no need to.
import portable.executor, portable.grammar
import encodings.idna, encodings.ascii, encodings.latin_1, runpy, pkgutil, traceback
portable.grammar.compiled("true")
print(json.dumps([getattr(each, "__file__", None) for each in list(sys.modules.values())]))
"""


def command_in(folder: str) -> list[str]:
    python = [f"{folder}/bin/python3", "-I", "-S", "-B", "-X", "utf8"]
    return [f"{folder}/lib/ld.so", "--library-path", f"{folder}/lib", *python, f"{folder}/executor"]


def install(folder: Path) -> None:
    loader, python = _loader(), Path(sys.executable).resolve()
    modules = _modules()
    binaries = [python, *(each for each in modules if each.suffix == ".so")]
    library = folder / _STANDARD_LIBRARY

    _copy(loader, folder / "lib/ld.so")
    _copy(python, folder / "bin/python3")
    for name, path in _shared_libraries(loader, binaries).items():
        _copy(path, folder / "lib" / name)
    for path, relative in modules.items():
        _copy(path, library / relative)
        if path.suffix == ".py" and (bytecode := Path(cache_from_source(str(path)))).exists():
            _copy(bytecode, library / relative.parent / "__pycache__" / bytecode.name)
    (library / "lib-dynload").mkdir(exist_ok=True)  # Python finds its home by this.
    (folder / "executor").write_text("from portable.executor import main\n\nmain()\n")


def _loader() -> Path:
    found = re.search(r"(?m)/\S*/ld-\S*\.so\S*$", Path("/proc/self/maps").read_text())
    if found is None:
        raise ConfigError("install-executor needs a dynamically linked Python")
    return Path(found[0])


def _modules() -> dict[Path, Path]:
    """Each file that the executor imports, and its place in the copy's standard library."""
    cel = find_spec("cel_expr_python")
    if not (cel and cel.submodule_search_locations):
        raise ConfigError("install-executor needs the extra trimtab[eno]")
    homes = [_PORTABLE.parent, Path(cel.submodule_search_locations[0]).parent]
    listed = json.loads(_output(sys.executable, "-I", "-S", "-B", "-c", _TRIAL, *homes))
    # The likeliest home comes first: site-packages may be inside the standard library.
    homes.append(Path(sysconfig.get_path("stdlib")))
    return {
        path: next(path.relative_to(home) for home in homes if path.is_relative_to(home))
        for path in map(Path, filter(None, listed))
    }


def _shared_libraries(loader: Path, binaries: Iterable[Path]) -> dict[str, Path]:
    listings = "".join(_output(loader, "--list", each) for each in binaries)
    return {name: Path(path) for name, path in re.findall(r"(?m)^\s*([^/\s]+) => (/\S+)", listings)}


def _output(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise TrimtabError(f"{command[0]} failed: {result.stderr.strip()}")
    return result.stdout


def _copy(source: Path, target: Path) -> None:
    """With its time, by which Python trusts bytecode. The executor runs as another user."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target)
    target.chmod(0o755)
