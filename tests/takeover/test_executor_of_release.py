"""Eno's `executor_image` is a setting, so an upgrade can leave it at the last release."""

import os
import subprocess
import sys

import pytest

from tests.eno.test_pods import NEEDED, load, synthesizer
from tests.eno.test_scheduling import composition
from tests.support.release import export_release
from trimtab.controllers.eno.synthesis.children import pod_for


@pytest.mark.slow
def test_an_executor_that_cannot_confine_output_never_runs_for_an_untrusted_author(tmp_path):
    settings, release = load(NEEDED).controllers["eno"].settings, export_release(tmp_path)

    def installs(name, python_path, confined):
        pod = pod_for(composition(), synthesizer(), "u", "p", settings, confined=confined)
        (installer,) = pod.spec["initContainers"]
        command = [sys.executable, "-Pm", *installer["command"], "--folder", tmp_path / name]
        ended = subprocess.run(command, env=os.environ | {"PYTHONPATH": python_path})
        assert (tmp_path / name).exists() == (ended.returncode == 0)
        return ended.returncode == 0

    assert installs("released-trusted", release, confined=False)
    assert not installs("released-confined", release, confined=True)
    assert installs("current-confined", "", confined=True)
