"""A script that runs a probe's or hook's command in a container, with no more rights than it has.

nsenter would keep every capability, and with them the right to make the host's files writable.
A process can join a user namespace only while it has one thread, so the node cannot do this.
"""

import ctypes
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile

_MAX_OUTPUT_BYTES = 10 << 10
_PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS = 24, 38
_libc = ctypes.CDLL(None, use_errno=True)


def _join(pid: int) -> None:
    # The user namespace comes last: our rights over the others come from the one that we leave.
    kinds = ("net", "uts", "ipc", "pid", "mnt", "user")
    for namespace in [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in kinds]:
        if _libc.setns(namespace, 0):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    for capability in itertools.count():
        if _libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0):
            break
    _libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)


def _main(output: int) -> int:
    request = json.load(sys.stdin)
    _join(request["pid"])
    command = subprocess.Popen(
        request["command"],
        env=request["environment"],
        cwd=request["directory"],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )
    try:
        code = command.wait(request["seconds"])
    except subprocess.TimeoutExpired:
        os.killpg(command.pid, signal.SIGKILL)
        command.wait()
        print(f"command timed out after {request['seconds']:g}s")
        return 1
    sys.stdout.buffer.write(os.pread(output, _MAX_OUTPUT_BYTES, 0))
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    try:
        # A file, because whatever the command leaves running would hold a pipe open.
        with tempfile.TemporaryFile() as file:
            sys.exit(_main(file.fileno()))
    except (OSError, ValueError) as error:
        sys.exit(f"exec failed: {error}")
