"""How the Lua files become scripts."""

import re
from importlib.resources import files

import pytest

from trimtab.errors import StoreUnavailable
from trimtab.store.scripts import read_module, scripts

FOLDER = files("trimtab.store") / "lua"
MODULES = sorted(str(path.relative_to(FOLDER))[:-4] for path in FOLDER.rglob("*.lua"))
LIBRARIES = [name for name in MODULES if not name.startswith("ops/")]


def code_of(module):
    return re.sub(r"--.*|'[^'\n]*'", "", read_module(module))


def test_an_error_names_its_file_and_line(world):
    with pytest.raises(StoreUnavailable, match=r"lua/ops/ratelimit\.lua:(\d+)") as raised:
        world.store.call("take_tokens", buckets=[{"name": ""}], needed=1, wanted=1)
    line = int(re.search(r"\.lua:(\d+)", str(raised.value))[1])
    assert "bucket.qps" in read_module("ops/ratelimit").splitlines()[line - 1]


@pytest.mark.parametrize("module", MODULES)
def test_a_file_requires_what_it_uses_and_uses_only_what_is_offered(module):
    required = set(re.findall(r"^local (\w+) = require\('\1'\)$", read_module(module), re.M))
    used = re.findall(rf"(?<![\w.])({'|'.join(LIBRARIES)})\.(\w+)", code_of(module))
    assert {library for library, _ in used} - {module} == required
    for library, name in used:
        offered = code_of(library) + code_of("epoch")
        assert re.search(rf"function {library}\.{name}\(|\b{name}(, [\w.]+)* =", offered), name


def test_no_two_files_have_an_operation_of_one_name():
    defined = [
        n for m in MODULES for n in re.findall(r"^function ops\.(\w+)", read_module(m), re.M)
    ]
    assert sorted(defined) == sorted(scripts())
