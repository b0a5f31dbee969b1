"""Tasks of the real SDK, as process pods of `trimtab dev` with no setting."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.flyte import manifests
from tests.flyte.driver import Driver
from tests.flyte.real import CHECKOUT, SCRIPTS, SDK, needs_isolation, needs_sdk, sdk_environment
from tests.support.dev import running_dev
from trimtab.controllers.flyte import TaskAction
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.testing import Cluster

pytestmark = [pytest.mark.slow, needs_isolation, needs_sdk]


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    paths = [f"--run-path={each}" for each in (SDK, CHECKOUT / "examples", SCRIPTS)]
    options = ["--controllers=flyte", "--workers=1", "--run-image=flyte-local", *paths]
    trimtab = Path(sys.executable).with_name("trimtab")
    with running_dev(trimtab, tmp_path_factory.mktemp("dev"), *options) as dev:
        dev.await_output("Ready in")
        yield dev
        assert dev.stop(signal.SIGINT)[0] == 0


def last_line(dev, script, *arguments):
    command = [SDK / "bin" / "python", script, dev.directory, *arguments]
    said = subprocess.check_output(command, text=True, env=sdk_environment(dev.directory))
    return said.splitlines()[-1].strip()


def pods(dev):
    kubectl = [dev.summary["kubectl"], "--kubeconfig", dev.summary["kubeconfig"]]
    return subprocess.check_output([*kubectl, "get", "pods", "-o", "name"], text=True).split()


def test_the_demo_completes_and_the_stand_in_records_it(dev):
    dev.await_output("Demo: TaskAction default/demo Succeeded")
    assert "Development stand-ins play the services that flyte would call" in dev.output
    lines = Path(dev.summary["files"], "flyte", "events.jsonl").read_text().splitlines()
    assert json.loads(lines[-1])["phase"] == "ACTION_PHASE_SUCCEEDED"


def test_without_jobsets_crd_a_clustered_task_fails_and_can_be_deleted(dev):
    cluster = Cluster.in_new_namespace(Api(Transport(dev.summary["kubeconfig"])))
    action = Driver(cluster, None, manifests.action(manifests.clustered(), base="file:///x"))
    assert "jobsets" in action.await_failure(timeout=120)
    cluster.delete(TaskAction, action.name)
    action.await_gone()


def test_the_example_prints_its_output_and_is_a_hit_the_second_time(dev):
    example = CHECKOUT / "examples" / "flyte_task.py"
    assert last_line(dev, example) == "Hello, Trimtab!"
    before = pods(dev)
    assert last_line(dev, example) == "Hello, Trimtab! (cached)"
    assert pods(dev) == before


def test_a_task_that_raises_once_succeeds_in_its_second_attempt(dev):
    status, output = json.loads(last_line(dev, SCRIPTS / "flaky.py", "once"))
    assert (status["attempts"], output) == (2, 42)


def test_a_task_that_always_raises_fails_with_its_exception(dev):
    status, _ = json.loads(last_line(dev, SCRIPTS / "flaky.py", "always"))
    error = status["errorState"]
    assert (status["attempts"], error["kind"], error["code"]) == (2, "USER", "ValueError")
    assert "never 21" in error["message"]
