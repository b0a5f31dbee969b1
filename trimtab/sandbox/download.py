"""Installs conda-forge's packages into a prefix. `programs.py` runs this file as a script.

It has a process of its own because py-rattler's threads can crash the Python that loaded them.
The receipt is written last, and it alone says that the prefix is complete.
"""

import asyncio
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock


async def download(prefix: Path, receipt: Path, text: str, packages: Sequence[str]) -> None:
    from rattler import VirtualPackage, install, solve

    print(f"Fetching {', '.join(packages)} from conda-forge, once", file=sys.stderr)
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    size = sum(record.size or 0 for record in records) / 1e6
    print(f"Downloading {len(records)} packages ({size:.0f} MB) into {prefix}", file=sys.stderr)
    receipt.unlink(missing_ok=True)
    if prefix.exists():
        shutil.rmtree(prefix)
    await install(records, prefix, cache_dir=prefix.with_name("packages"), show_progress=True)
    receipt.write_text(text)


def main(prefix: Path, receipt: Path, text: str, packages: Sequence[str]) -> int:
    """Prints the reason for a failure."""
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        # Held here, because this process outlives a parent that is killed.
        with FileLock(prefix.with_name("sandbox.lock")):
            if not (prefix.is_dir() and receipt.is_file() and receipt.read_text() == text):
                asyncio.run(download(prefix, receipt, text, packages))
    except KeyboardInterrupt:
        print("interrupted", flush=True)
        return 1
    except Exception as error:
        print(error, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    status = main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4:])
    os._exit(status)  # The interpreter's shutdown is where those threads crash.
