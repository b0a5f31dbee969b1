"""What a user does in a project from `trimtab new`."""

import os
import re
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)


def shell(script, cwd, *folders, **variables):
    """With `folders` first on PATH."""
    path = os.pathsep.join(map(str, [*(folders or [BIN]), os.environ["PATH"]]))
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYT")}
    result = subprocess.run(
        ["sh", "-ec", script],
        cwd=cwd,
        env=env | {"PATH": path, **variables},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, f"{script}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def save(path, text):
    """As editors do, by putting another file in its place."""
    draft = path.with_suffix(".swap")
    draft.write_text(text)
    draft.replace(path)


def with_the_tutorials_change(source):
    (diff,) = blocks("docs/tutorial.md", "diff")
    for hunk in diff.split("\n\n"):
        lines = hunk.splitlines()
        before, after = ("\n".join(e[1:] for e in lines if e[0] != sign) for sign in "+-")
        assert source.count(before) == 1, before
        source = source.replace(before, after)
    return source
