"""Builds the docs site, in the environment that `make docs` sets up."""

import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
VENV = CHECKOUT / "build/docs-venv"


def build_site(checkout, site):
    if not (VENV / "installed").exists():
        pytest.skip("run `make docs` first, which installs Sphinx")
    command = [VENV / "bin/python", "-m", "docsite", checkout, site]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
