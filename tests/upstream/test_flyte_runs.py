"""Runs of Flyte's real SDK, under its real control plane, with Trimtab as the executor."""

import pytest

from tests.upstream.flyte_installation import PATIENCE, WITHOUT_EXECUTOR, installation
from trimtab import Pod
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.ray import RayJob
from trimtab.testing import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with installation(tmp_path_factory.mktemp("flyte")) as flyte, flyte.fleet("ray") as fleet:
        flyte.upgrade(WITHOUT_EXECUTOR)
        flyte.serve(fleet)
        fleet.await_serving()
        yield flyte
        assert "Traceback" not in fleet.log("worker")


@pytest.fixture
def flyte(running):
    yield running
    running.show_pods()
    running.plane.api.request("DELETE", TaskAction.kind.path(running.cluster.namespace))
    eventually(lambda: not running.cluster.list(TaskAction), PATIENCE)


def outcome(flyte, task, **inputs):
    return flyte.sdk("outcome", flyte.start(task, **inputs))


def phases(run):
    return [each["phase"].removeprefix("ACTION_PHASE_") for each in run["attempts"]]


def pods_of(flyte, run):
    return [each for each in flyte.cluster.list(Pod) if each["metadata"]["labels"]["run"] == run]


def test_a_parent_gathers_its_children(flyte):
    run = flyte.start("parent", count=3)
    assert flyte.sdk("outcome", run)["outputs"] == [6]
    assert len(pods_of(flyte, run)) == 4


def test_an_attempt_that_is_retried_shows_as_failed(flyte):
    run = outcome(flyte, "flaky", x=7)
    assert (run["outputs"], phases(run)) == ([7], ["FAILED", "SUCCEEDED"])
    assert "not yet" in run["attempts"][0]["errorInfo"]["message"]


def test_an_abort_ends_a_parent_and_its_child(flyte):
    run = flyte.start("relay", gates=["never"])
    eventually(
        lambda: [p["status"]["phase"] for p in pods_of(flyte, run)] == ["Running"] * 2, PATIENCE
    )
    flyte.sdk("abort", run)
    eventually(lambda: not pods_of(flyte, run) and not flyte.cluster.list(TaskAction), PATIENCE)
    assert phases(flyte.sdk("outcome", run)) == ["ABORTED"]


def test_a_second_run_is_a_cache_hit(flyte):
    first = flyte.start("cached", x=1)
    assert flyte.sdk("outcome", first)["status"]["cacheStatus"] == "CACHE_POPULATED"
    second = flyte.start("cached", x=1)
    hit = flyte.sdk("outcome", second)
    assert (hit["status"]["cacheStatus"], hit["outputs"]) == ("CACHE_HIT", [first])
    assert not pods_of(flyte, second)


def test_a_secret_of_the_control_plane_reaches_its_task_but_not_the_pods_spec(flyte):
    flyte.sdk("secret", "token", "hush-hush")
    assert outcome(flyte, "secretive")["outputs"] == ["hush-hush"[::-1]]
    assert "hush-hush" not in str(flyte.cluster.list(Pod))


def test_copilot_moves_the_inputs_and_outputs_of_a_shell_script(flyte):
    run = outcome(flyte, "shell", x=41, options={"k": [1, 2.5]})
    assert sorted(map(str, run["outputs"])) == ["42", "map[k:[1 2.5]]"]


def test_an_error_that_a_shell_script_leaves_for_copilot_is_the_runs_error(flyte):
    run = outcome(flyte, "shell", x=-1, options={})
    assert phases(run) == ["FAILED"]
    assert "x is negative" in run["errorInfo"]["message"]


def test_a_ray_task_runs_on_a_worker_of_real_ray(flyte):
    (output,) = outcome(flyte, "spread", x=7)["outputs"]
    assert output.startswith("49 on ")
    assert "small-worker" in output
    assert [each["status"]["jobStatus"] for each in flyte.cluster.list(RayJob)] == ["SUCCEEDED"]
