"""Gives up root and runs a command: unshare --mount python as_nobody.py FOLDER... -- COMMAND...

The folders may be in root's home. This process alone gets a view in which it can reach them.
"""

import os
import subprocess
import sys
from pathlib import Path

NOBODY = 65534

if __name__ == "__main__":
    split = sys.argv.index("--")
    folders = {Path(each): os.open(each, os.O_PATH) for each in sorted(sys.argv[1:split])}
    os.umask(0o022)
    for folder, held in folders.items():
        if closed := [
            each for each in folder.parents if each.exists() and not each.stat().st_mode & 1
        ]:
            subprocess.check_call(["mount", "-t", "tmpfs", "-o", "mode=755", "view", closed[-1]])
        if not folder.exists():
            folder.mkdir(parents=True)
            source = f"/proc/{os.getpid()}/fd/{held}"
            subprocess.check_call(["mount", "--no-canonicalize", "--bind", source, folder])
    os.chdir(os.environ["HOME"])
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    os.execv(sys.argv[split + 1], sys.argv[split + 1 :])
