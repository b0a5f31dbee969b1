"""The programs that the sandbox runs: from PATH, or fetched once from conda-forge."""

import os
import platform
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from trimtab.errors import ConfigError

KUBERNETES = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
REDIS = "redis-server=8"
PACKAGES = ("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd=3.4", REDIS)
ATTEMPTS = 3
_SYSTEM_PACKAGES = {
    "unshare": "util-linux",
    "nsenter": "util-linux",
    "mount": "mount",
    "ip": "iproute2",
}


class NoDownloads(ConfigError):
    """This installation cannot fetch programs, however often it tries."""


def find_programs() -> Mapping[str, Path]:
    found: dict[str, Path] = {}
    # Kubernetes' parts must match each other, so they come all from PATH or all from the cache.
    for group in (KUBERNETES, ("etcd",), ("redis-server",)):
        on_path = {name: Path(path) for name in group if (path := shutil.which(name))}
        complete = len(on_path) == len(group)
        found |= on_path if complete else {name: _sandbox_folder() / name for name in group}
    return found


def _sandbox_folder() -> Path:
    try:
        return _fetched("sandbox", PACKAGES)
    except NoDownloads as error:
        raise ConfigError(
            f"the sandbox cannot fetch its programs: {error}; run `docker compose up`, or put "
            f"etcd, redis-server, {', '.join(KUBERNETES)} and, for --run-image, bwrap on PATH"
        ) from None


def find_redis() -> Path:
    """Unlike `find_programs`, this never downloads Kubernetes."""
    if on_path := shutil.which("redis-server"):
        return Path(on_path).absolute()
    try:
        return (_cached("sandbox", PACKAGES) or _fetched("redis", [REDIS])) / "redis-server"
    except ConfigError as error:
        raise ConfigError(f"install redis-server, which is not on PATH: {error}") from None


def find_pod_programs() -> Mapping[str, Path]:
    """What running pods as processes takes."""
    if sys.platform != "linux":
        raise ConfigError("--run-image works only on Linux; without it, pods are simulated")
    found = {}
    # An ordinary user's PATH often lacks the folders that hold `ip`.
    folders = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])
    for name, package in _SYSTEM_PACKAGES.items():
        if not (path := shutil.which(name, path=folders)):
            raise ConfigError(f"--run-image needs the program {name}: install {package}")
        found[name] = Path(path).absolute()
    try:
        bwrap = shutil.which("bwrap") or _fetched("bubblewrap", ["bubblewrap>=0.8"]) / "bwrap"
    except NoDownloads:
        raise ConfigError("--run-image needs the program bwrap: install bubblewrap") from None
    return found | {"bwrap": Path(bwrap).absolute()}


def _fetched(name: str, packages: Sequence[str]) -> Path:
    """The folder that holds these packages' programs."""
    if folder := _cached(name, packages):
        return folder
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise NoDownloads("downloads work only on x86-64 Linux")
    if not find_spec("rattler"):
        raise NoDownloads("downloads need the package py-rattler, which images leave out")
    # As a script, which spares it importing Trimtab. -P keeps our modules from hiding others.
    script = sys.executable, "-P", str(Path(__file__).with_name("download.py"))
    command = [*script, *map(str, _place_of(name)), repr(packages), *packages]
    for _ in range(ATTEMPTS):
        ended = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if folder := _cached(name, packages):
            return folder
        if ended.returncode >= 0:
            problem = " ".join(ended.stdout.split()) or f"exit status {ended.returncode}"
            break
        problem = f"the download crashed {ATTEMPTS} times ({signal.strsignal(-ended.returncode)})"
    raise ConfigError(f"could not fetch {', '.join(packages)} from conda-forge: {problem}")


def _cached(name: str, packages: Sequence[str]) -> Path | None:
    prefix, receipt = _place_of(name)
    try:
        return prefix / "bin" if receipt.read_text() == repr(packages) and prefix.is_dir() else None
    except OSError:
        return None


def _place_of(name: str) -> tuple[Path, Path]:
    """The prefix, and the receipt that says which packages it holds."""
    cache = user_cache_path("trimtab")
    return cache / name, cache / f"{name}.packages"
