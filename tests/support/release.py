"""The code of the last release, to run beside the working tree's."""

import subprocess
import sys
from pathlib import Path

import pytest

RELEASE = "6a90c28"
REPOSITORY = Path(__file__).parents[2]
NO_LONGER_INSTALLED = ("kubernetes",)


def export_release(directory):
    """Returns a PYTHONPATH under which this interpreter runs the release."""
    code, libraries = directory / "code", directory / "libraries"
    try:
        command = ["git", "-C", REPOSITORY, "archive", RELEASE]
        archive = subprocess.run(command, capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        pytest.skip(f"git does not have the release's commit, {RELEASE}")
    code.mkdir()
    subprocess.run(["tar", "-x", "-C", code], input=archive, check=True)
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
    where = ["--target", libraries, "--constraint", code / "constraints.txt"]
    subprocess.run([*install, *where, *NO_LONGER_INSTALLED], check=True)
    return f"{code}:{libraries}"
