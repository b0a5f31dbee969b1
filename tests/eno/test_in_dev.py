"""`trimtab dev --run-image '*'` with no other setting, as a newcomer runs it."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.eno.driver import until
from tests.eno.manifests import SHELL_SAMPLES, UPSTREAM, needs_upstream
from tests.eno.stage import require_namespaces
from tests.support.dev import running_dev

pytestmark = pytest.mark.slow
EXAMPLE = Path(__file__).parents[2] / "examples" / "eno.yaml"


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    def kubectl(*words):
        where = f"--kubeconfig={dev.summary['kubeconfig']}", f"--cache-dir={folder}/cache"
        return subprocess.check_output([dev.summary["kubectl"], *where, *words], text=True)

    require_namespaces()
    folder = tmp_path_factory.mktemp("dev")
    with running_dev(Path(sys.executable).with_name("trimtab"), folder, "--run-image", "*") as dev:
        dev.await_output("Ready in")
        yield kubectl
        assert dev.stop(signal.SIGINT)[0] == 0


def count_ready(kubectl):
    listed = json.loads(kubectl("get", "compositions", "-o", "json"))["items"]
    assert {each["status"]["simplified"]["status"] for each in listed} == {"Ready"}
    return len(listed)


def test_the_example_greets_whoever_its_input_names(kubectl):
    def greeting():
        return kubectl("get", "cm", "greeting", "--ignore-not-found", "-o=jsonpath={.data.text}")

    kubectl("apply", "-f", EXAMPLE)
    until(lambda: greeting() == "Hello, world!" and count_ready(kubectl))
    kubectl("patch", "configmap", "audience", "-p", '{"data": {"who": "you"}}')
    until(lambda: greeting() == "Hello, you!")
    kubectl("delete", "-f", EXAMPLE)
    assert greeting() == ""


@needs_upstream
def test_upstreams_shell_samples_become_ready(kubectl):
    for name in SHELL_SAMPLES:
        kubectl("apply", "-f", UPSTREAM / "samples" / f"{name}.yaml")
    until(lambda: count_ready(kubectl) == len(SHELL_SAMPLES) + 1)  # The Symphony has two.
    until(lambda: kubectl("get", "symphonies", "-o=jsonpath={.items[0].status.ready}"))
