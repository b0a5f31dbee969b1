"""Trimtab as users get it: built, installed outside the checkout, and run with nothing else."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.dev import COMPLETED, running_dev

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
CHECKOUT = Path(__file__).parents[1]


def wheel(directory):
    subprocess.run([sys.executable, "-m", "build", "--outdir", directory, CHECKOUT], check=True)
    return f"{next(directory.glob('*.whl'))}[all]"


def git_url(directory):
    return f"trimtab[all] @ git+file://localhost{CHECKOUT}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_trimtab_completes_a_jobset(source, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", source(tmp_path)], check=True)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with running_dev(venv / "bin/trimtab", tmp_path, env=env) as dev:
        dev.await_output(COMPLETED)
        assert dev.stop(signal.SIGTERM) == (0, [])
