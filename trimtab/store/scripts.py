"""Assembles the Lua files into scripts: one for each file in `lua/ops`, with what it requires.

Redis defines a script's functions anew at every call, so a script holds no more than it needs.
Each file runs in a function of its own, and sees of another only what `require` returns.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files

_FOLDER = files("trimtab.store") / "lua"
_REQUIRE = re.compile(r"^local \w+ = require\('(\w+)'\)$", re.MULTILINE)
_OPERATION = re.compile(r"^function ops\.(\w+)\(", re.MULTILINE)
_PLACE = re.compile(r"@?user_script: ?(\d+)")
_PRELUDE = "local modules = {} local function require(name) return modules[name] end"


class Script:
    def __init__(self, name: str, read: Callable[[str], str]) -> None:
        self._lines = [_PRELUDE]
        self._starts: dict[str, int] = {}
        for module in ("epoch", name):
            self._include(module, read)
        self._lines.append(f"return require('epoch').run(require('{name}'))")
        self.source = "\n".join(self._lines)

    def located(self, message: str) -> str:
        """An error's text, with each line of the script replaced by a file and its line."""
        return _PLACE.sub(lambda place: self._place_of(int(place[1])), message)

    def _include(self, module: str, read: Callable[[str], str]) -> None:
        if module not in self._starts:
            text = read(module)
            for required in _REQUIRE.findall(text):
                self._include(required, read)
            self._lines.append(f"modules['{module}'] = (function()")
            self._starts[module] = len(self._lines)
            self._lines += [*text.splitlines(), "end)()"]

    def _place_of(self, line: int) -> str:
        starts = list(self._starts.items())
        module, start = starts[bisect_right(starts, line, key=lambda each: each[1]) - 1]
        return f"lua/{module}.lua:{line - start}"


@cache
def scripts() -> Mapping[str, Script]:
    """By the name of each operation."""
    found: dict[str, Script] = {}
    for file in (_FOLDER / "ops").iterdir():
        if file.name.endswith(".lua"):
            name = f"ops/{file.name.removesuffix('.lua')}"
            found |= dict.fromkeys(_OPERATION.findall(read_module(name)), Script(name, read_module))
    return found


def read_module(name: str) -> str:
    return _FOLDER.joinpath(*f"{name}.lua".split("/")).read_text(encoding="utf-8")
