"""The programs that the sandbox runs: from PATH, or fetched once from conda-forge."""

import asyncio
import platform
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from trimtab.errors import ConfigError

KUBERNETES = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
PACKAGES = ("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd=3.4", "redis-server=8")


def find_programs() -> Mapping[str, Path]:
    found: dict[str, Path] = {}
    # Kubernetes' parts must match each other, so they come all from PATH or all from the cache.
    for group in (KUBERNETES, ("etcd",), ("redis-server",)):
        on_path = {name: Path(path) for name in group if (path := shutil.which(name))}
        complete = len(on_path) == len(group)
        found |= on_path if complete else {name: _fetched() / "bin" / name for name in group}
    return found


def _fetched() -> Path:
    cache = user_cache_path("trimtab", ensure_exists=True)
    prefix, receipt = cache / "sandbox", cache / "sandbox.packages"
    with FileLock(cache / "sandbox.lock"):
        if not (prefix.is_dir() and receipt.is_file() and receipt.read_text() == repr(PACKAGES)):
            _fetch(prefix, cache / "packages")
            receipt.write_text(repr(PACKAGES))
    return prefix


def _fetch(prefix: Path, downloads: Path) -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise ConfigError(
            "the sandbox can fetch its control plane only on x86-64 Linux; run `docker "
            f"compose up`, or put etcd, redis-server and {', '.join(KUBERNETES)} on PATH"
        )
    from rattler import VirtualPackage, install, solve

    async def fetch() -> None:
        records = await solve(["conda-forge"], PACKAGES, virtual_packages=VirtualPackage.detect())
        size = sum(record.size or 0 for record in records) / 1e6
        print(f"Downloading {len(records)} packages ({size:.0f} MB) into {prefix}", file=sys.stderr)
        await install(records, prefix, cache_dir=downloads, show_progress=True)

    print(f"Fetching {', '.join(PACKAGES)} from conda-forge, once", file=sys.stderr)
    try:
        asyncio.run(fetch())
    except Exception as error:
        problem = " ".join(str(error).split())
        raise ConfigError(
            f"could not fetch the control plane from conda-forge: {problem}"
        ) from None
