"""Child processes that never outlive us, and that a terminal's Ctrl-C does not reach."""

import ctypes
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
"""On these, a command at a terminal stops its children in good order."""
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
# The kernel ties a child to the thread that started it, so one lasting thread starts them all.
_spawner = ThreadPoolExecutor(1, "spawner")


def spawn(
    command: Sequence[str | Path], env: Mapping[str, str] | None, output: IO[bytes] | None = None
) -> subprocess.Popen[bytes]:
    """Without an `output`, it writes where we do."""
    return _spawner.submit(
        subprocess.Popen,
        command,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
        preexec_fn=_die_with_parent,
    ).result()


def _die_with_parent() -> None:
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
