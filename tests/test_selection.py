"""What `make test-unit` runs, tried on a suite of its own."""

import os
import subprocess
import sys

SUITE = """
import subprocess
import pytest
from trimtab.sandbox.programs import find_programs

def helper():
    return find_programs()

@pytest.fixture
def indirect(control_plane): pass

@pytest.fixture
def through_a_helper(): helper()

def test_fixture_of_a_fixture(indirect): pass
def test_helper_of_a_fixture(through_a_helper): pass
def test_in_its_own_body(): helper()
def test_hidden(): subprocess.run(["sh", "-c", "redis-server --version"])
def test_pure(): pass
"""


def test_tests_that_need_a_server_are_left_out_and_one_that_hides_it_fails(tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_suite.py").write_text(SUITE)
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers = server")
    plugins = ["-p", "pytest_trimtab", "-p", "tests.support.selection"]
    result = subprocess.run(
        [sys.executable, "-P", "-m", "pytest", *plugins, "--import-mode=importlib", "-mnot server"],
        cwd=tmp_path,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert "2 passed, 3 deselected, 1 error" in result.stdout, result.stdout + result.stderr
    assert "ERROR at teardown of test_hidden" in result.stdout
    assert "it started redis-server. Mark it with @pytest.mark.server" in result.stdout
