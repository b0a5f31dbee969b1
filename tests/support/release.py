"""The code of the last release, to run beside the working tree's."""

import subprocess
import sys
from pathlib import Path

import pytest

RELEASE = "6a90c28"
REPOSITORY = Path(__file__).parents[2]
NO_LONGER_INSTALLED = ("kubernetes",)


def export_files(folder):
    """The release's whole tree, with its docs, examples and tests."""
    try:
        command = ["git", "-C", REPOSITORY, "archive", RELEASE]
        archive = subprocess.run(command, capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        pytest.skip(f"git does not have the release's commit, {RELEASE}")
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def export_release(directory):
    """Returns a PYTHONPATH under which this interpreter runs the release, and says its version."""
    code, libraries = export_files(directory / "code"), directory / "libraries"
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target"]
    pinned = ["--constraint", code / "constraints.txt", *NO_LONGER_INSTALLED]
    subprocess.run([*install, libraries, *pinned], check=True)
    subprocess.run([*install, directory / "installed", "--no-deps", code], check=True)
    return f"{directory / 'installed'}:{libraries}"
