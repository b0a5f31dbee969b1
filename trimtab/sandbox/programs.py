"""The programs that the sandbox runs: from PATH, or fetched once from conda-forge."""

import asyncio
import os
import platform
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from trimtab.errors import ConfigError

KUBERNETES = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
PACKAGES = ("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd=3.4", "redis-server=8")
_SYSTEM_PACKAGES = {
    "unshare": "util-linux",
    "nsenter": "util-linux",
    "mount": "mount",
    "ip": "iproute2",
}


def find_programs() -> Mapping[str, Path]:
    found: dict[str, Path] = {}
    # Kubernetes' parts must match each other, so they come all from PATH or all from the cache.
    for group in (KUBERNETES, ("etcd",), ("redis-server",)):
        on_path = {name: Path(path) for name in group if (path := shutil.which(name))}
        complete = len(on_path) == len(group)
        found |= on_path if complete else {n: _fetched("sandbox", PACKAGES) / n for n in group}
    return found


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
    bubblewrap = shutil.which("bwrap") or _fetched("bubblewrap", ["bubblewrap>=0.8"]) / "bwrap"
    return found | {"bwrap": Path(bubblewrap).absolute()}


def _fetched(name: str, packages: Sequence[str]) -> Path:
    """The folder that holds these packages' programs."""
    cache = user_cache_path("trimtab", ensure_exists=True)
    prefix, receipt = cache / name, cache / f"{name}.packages"
    with FileLock(cache / "sandbox.lock"):
        if not (prefix.is_dir() and receipt.is_file() and receipt.read_text() == repr(packages)):
            _fetch(packages, prefix, cache / "packages")
            receipt.write_text(repr(packages))
    return prefix / "bin"


def _fetch(packages: Sequence[str], prefix: Path, downloads: Path) -> None:
    wanted = ", ".join(packages)
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise ConfigError(
            "the sandbox can fetch its programs only on x86-64 Linux; run `docker compose up`, or "
            f"put etcd, redis-server, {', '.join(KUBERNETES)} and, for --run-image, bwrap on PATH"
        )
    from rattler import VirtualPackage, install, solve

    async def fetch() -> None:
        records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
        size = sum(record.size or 0 for record in records) / 1e6
        print(f"Downloading {len(records)} packages ({size:.0f} MB) into {prefix}", file=sys.stderr)
        await install(records, prefix, cache_dir=downloads, show_progress=True)

    print(f"Fetching {wanted} from conda-forge, once", file=sys.stderr)
    try:
        asyncio.run(fetch())
    except Exception as error:
        problem = " ".join(str(error).split())
        raise ConfigError(f"could not fetch {wanted} from conda-forge: {problem}") from None
