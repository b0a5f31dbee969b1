"""Marks the tests that need a server or an outside program, and puts the longest files first.

`make test-unit` runs what is left unmarked. A test is marked by what it and its fixtures refer to,
directly or through helpers under `tests/`. Where that misses one, the test finds decoys in place of
the sandbox's programs, and fails.
"""

import inspect
import os
from collections import defaultdict
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import CodeType

import pytest

from trimtab.sandbox.programs import KUBERNETES

NEEDS = {
    "pytest_trimtab.control_plane": "server",
    "tests.support.dev.running_dev": "server",
    "trimtab.sandbox.programs.find_pod_programs": "server",
    "trimtab.sandbox.programs.find_programs": "server",
    "trimtab.sandbox.programs.find_redis": "server",
    "trimtab.testing.fleet.Fleet": "server",
    "trimtab.testing.plugin.running_control_plane": "server",
    "tests.upstream.operators.binary": "external",
}
EXTERNAL_FILES = ("tests/*/test_real*.py", "tests/codeflare/test_sdk.py")
PROGRAMS = (*KUBERNETES, "etcd", "redis-server", "bwrap")
REMEDY = (
    "This test is not marked `server`, so `make test-unit` runs it, but it started {}. "
    "Mark it with @pytest.mark.server, or add what starts the program to NEEDS in "
    "tests/support/selection.py."
)
_DECOYS = pytest.StashKey[Path]()


@pytest.hookimpl(tryfirst=True)
def pytest_itemcollected(item):
    # pytest has no public way from a test to its fixtures' functions.
    definitions = item._fixtureinfo.name2fixturedefs.values()
    functions = [item.function, *(each[-1].func for each in definitions)]
    needs = set().union(*map(_needs_of, functions))
    if any(fnmatch(_file_of(item), pattern) for pattern in EXTERNAL_FILES):
        needs.add("external")
    for need in sorted(needs):
        item.add_marker(need)
    if item.get_closest_marker("external"):
        item.add_marker("server")


@cache
def _needs_of(function):
    seen, pending = {}, [inspect.unwrap(getattr(function, "__func__", function))]
    while pending:
        each = pending.pop()
        name = f"{each.__module__}.{each.__qualname__}"
        if each not in seen:
            seen[each] = NEEDS.get(name)
            if name.startswith("tests."):
                pending.extend(_referred_to_by(each))
    return set(seen.values()) - {None}


@cache
def _referred_to_by(caller):
    if inspect.isclass(caller):
        found = [*caller.__bases__, *vars(caller).values()]
    else:
        names = set(_names_in(caller.__code__))
        found = [caller.__globals__.get(name) for name in names]
        modules = filter(inspect.ismodule, found)
        found += [vars(module).get(name) for module in modules for name in names]
    functions = map(inspect.unwrap, filter(inspect.isfunction, found))
    return [*filter(inspect.isclass, found), *filter(inspect.isfunction, functions)]


def _names_in(code):
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _file_of(item):
    return item.nodeid.partition("::")[0]


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    """Or one xdist worker would still be in a long file when the others have finished."""
    yield
    if hasattr(config, "workerinput"):
        lengths = defaultdict(float)
        for item in items:
            lengths[_file_of(item)] += _guess_seconds(item)
        items.sort(key=lambda item: -lengths[_file_of(item)])


def _guess_seconds(item):
    marks = {mark.name for mark in item.iter_markers()}
    if "chaos" in marks:
        return 600
    if "launch" in item.fixturenames or _needs_of(item.function):
        return 12  # It starts servers of its own.
    return 6 if "slow" in marks else 2 if "server" in marks else 0


def pytest_configure(config):
    """The sandbox prefers programs on PATH, so these also stop a download, and in any process."""
    temporary = TemporaryDirectory(prefix="decoys-")
    config.add_cleanup(temporary.cleanup)
    folder = config.stash[_DECOYS] = Path(temporary.name)
    for name in PROGRAMS:
        decoy = folder / name
        decoy.write_text(
            f"#!/bin/sh\necho {name} >> '{folder}/started'\n"
            f"echo '{REMEDY.format(name)}' >&2\nexit 1\n"
        )
        decoy.chmod(0o755)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("server"):
            patch.setenv("PATH", str(item.config.stash[_DECOYS]), prepend=os.pathsep)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    try:
        return (yield)
    finally:
        started = item.config.stash[_DECOYS] / "started"
        if started.exists():
            names = sorted(set(started.read_text().split()))
            started.unlink()
            pytest.fail(REMEDY.format(", ".join(names)), pytrace=False)
