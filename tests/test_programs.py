"""Fetching programs, with a stand-in for py-rattler that fails as it is told to."""

import platform
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from trimtab.errors import ConfigError
from trimtab.sandbox.programs import REDIS, find_programs, find_redis
from trimtab.testing import eventually

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="nothing is fetched here"
)

RATTLER = """
import atexit, ctypes, os, pathlib, resource, time, types

here = pathlib.Path(__file__).parent
VirtualPackage = types.SimpleNamespace(detect=list)

def crash(*_):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    (here / "crashed").touch()
    ctypes.string_at(0)

async def solve(channels, packages, **_):
    global fate
    with (here / "asked").open("a") as asked:
        print(*packages, file=asked)
    fates = (here / "fates").read_text().split()
    fate = dict(enumerate(fates, 1)).get(len((here / "asked").read_text().splitlines()))
    if fate == "offline":
        raise OSError("no route\\n  to host")
    return []

async def install(records, prefix, **_):
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/redis-server").write_text("half")
    if fate == "crash-during":
        crash()
    while fate == "wait" and not (here / "go").exists():
        time.sleep(0.01)
    (prefix / "bin/redis-server").write_text("whole")
    if fate == "crash-after":
        atexit.register(crash)
        os._exit = crash
"""


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """Takes the fates of the next downloads, and returns the packages of each so far."""
    (tmp_path / "rattler.py").write_text(RATTLER)
    for name in ("asked", "fates"):
        (tmp_path / name).touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def downloads(*fates):
        if fates:
            (tmp_path / "fates").write_text(" ".join(fates))
        return (tmp_path / "asked").read_text().splitlines()

    return downloads


def test_a_crash_after_the_download_is_harmless(downloads, tmp_path):
    downloads("crash-after")
    assert find_programs()["redis-server"].read_text() == "whole"
    assert (tmp_path / "crashed").exists()
    assert len(downloads()) == 1


def test_a_crash_during_the_download_is_retried(downloads):
    downloads("crash-during", "crash-during")
    assert find_programs()["redis-server"].read_text() == "whole"
    assert len(downloads()) == 3


def test_lasting_crashes_are_one_error_and_leave_nothing_that_counts_as_complete(downloads):
    downloads(*["crash-during"] * 3)
    with pytest.raises(ConfigError, match=r"crashed 3 times \(Segmentation fault\)$"):
        find_programs()
    assert find_programs()["redis-server"].read_text() == "whole"


def test_an_old_receipt_does_not_vouch_for_a_download_that_crashed(downloads, tmp_path):
    downloads("succeed", "crash-during")
    find_programs()
    (tmp_path / "cache/trimtab/sandbox").rename(tmp_path / "deleted")
    assert find_programs()["redis-server"].read_text() == "whole"


def test_a_failure_is_one_line_and_is_not_retried(downloads):
    downloads("offline")
    with pytest.raises(ConfigError, match=r"^install redis-server, .*forge: no route to host$"):
        find_redis()
    assert len(downloads()) == 1


def test_a_cache_that_cannot_be_made_is_named(downloads, tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.raises(ConfigError, match=f"Not a directory: '{tmp_path}/cache/trimtab'"):
        find_programs()


def test_commands_at_once_share_one_download_even_if_the_first_is_killed(downloads, tmp_path):
    downloads("wait")
    code = "from trimtab.sandbox.programs import find_redis; find_redis()"
    with subprocess.Popen([sys.executable, "-c", code]) as first, ThreadPoolExecutor() as pool:
        try:
            eventually((tmp_path / "cache/trimtab/redis/bin/redis-server").exists)
            first.send_signal(signal.SIGKILL)
            others = [pool.submit(lambda: find_redis().read_text()) for _ in range(2)]
        finally:
            (tmp_path / "go").touch()
        assert [each.result() for each in others] == ["whole", "whole"]
    assert len(downloads()) == 1


def test_redis_alone_is_fetched_once(downloads):
    assert find_redis() == find_redis()
    assert downloads() == [REDIS]


def test_redis_comes_from_path_or_else_from_the_sandbox(downloads, tmp_path):
    assert find_programs()["redis-server"] == find_redis()
    assert len(downloads()) == 1
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/redis-server").touch(mode=0o755)
    assert find_redis() == tmp_path / "bin/redis-server"


@pytest.mark.parametrize("why", ["only on x86-64 Linux", "need the package py-rattler"])
def test_where_nothing_can_be_fetched_the_error_says_what_to_install(downloads, monkeypatch, why):
    if "Linux" in why:
        monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    else:
        monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(ConfigError, match=f"^install redis-server, .*{why}"):
        find_redis()
    with pytest.raises(ConfigError, match=f"{why}.*put etcd, .* on PATH"):
        find_programs()
    assert downloads() == []
