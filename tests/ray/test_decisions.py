import json
import os
import re
import subprocess
import sys

import pytest

from tests.ray.building import DEFAULTS, NOW, ago, stored
from tests.ray.manifests import ray_cluster, ray_job, ray_service
from trimtab import Job, merged
from trimtab.controllers.ray import RayCluster
from trimtab.controllers.ray.dashboard import JobReport, Unanswered
from trimtab.controllers.ray.job import status as states
from trimtab.controllers.ray.job import submission, submitter_state
from trimtab.controllers.ray.service import upgrade
from trimtab.controllers.ray.settings import RaySettings

DOWN, GRACE = Unanswered("down"), "JobDeploymentStatusTransitionGracePeriodExceeded"
HEADLESS = submitter_state.of_head(None)
RUNNING = {"jobDeploymentStatus": "Running", "jobId": "id-1", "startTime": ago(100)}


def submitter(ending=None, seconds=0):
    condition = {"type": ending, "status": "True", "lastTransitionTime": ago(seconds)}
    return submitter_state.of_job(Job(status={"conditions": [condition] if ending else []}))


def ray(status, seconds=0):
    return JobReport(status=status, end_time=int(NOW.timestamp() - seconds) * 1000)


def failing_for(seconds):
    return {"jobStatusCheckFailureStartTime": ago(seconds)}


@pytest.mark.parametrize(
    ("job", "answer", "status", "state", "reason"),
    [
        (submitter(), None, {}, "Running", None),
        (submitter(), ray("SUCCEEDED", 299), {}, "Running", None),
        (submitter(), ray("SUCCEEDED", 300), {}, "Complete", GRACE),
        (submitter(), ray("FAILED", 300), {}, "Retrying", GRACE),
        (submitter(), DOWN, failing_for(299), "Running", None),
        (submitter(), DOWN, failing_for(300), "Failed", "JobStatusCheckTimeoutExceeded"),
        (submitter(), ray("RUNNING"), failing_for(300), "Running", None),
        (submitter("Complete"), ray("STOPPED"), {}, "Complete", None),
        (submitter("Complete"), ray("FAILED"), {}, "Retrying", "AppFailed"),
        (submitter("Complete"), ray("FAILED"), {"failed": 1}, "Failed", "AppFailed"),
        (submitter("Complete"), None, {}, "Retrying", "AppFailed"),
        (submitter("Complete"), DOWN, {"jobStatus": "SUCCEEDED"}, "Complete", None),
        (submitter("Complete", 29), ray("RUNNING"), {}, "Running", None),
        (submitter("Complete", 30), ray("RUNNING"), {}, "Retrying", GRACE),
        (submitter("Complete", 900), ray("SUCCEEDED"), {}, "Complete", None),
        (submitter("Complete", 900), DOWN, {}, "Running", None),
        (submitter("Complete", 900), DOWN, failing_for(30), "Retrying", GRACE),
        (submitter("Failed"), ray("RUNNING"), {}, "Retrying", "SubmissionFailed"),
        (submitter("Failed"), ray("FAILED"), {}, "Retrying", "AppFailed"),
        (None, ray("SUCCEEDED"), {}, "Complete", None),
        (HEADLESS, DOWN, {"jobStatus": "RUNNING"}, "Retrying", "AppFailed"),
        (HEADLESS, DOWN, {"jobStatus": "SUCCEEDED"}, "Complete", None),
    ],
)
def test_how_a_running_job_with_one_retry_ends(job, answer, status, state, reason):
    running = stored(ray_job(backoffLimit=1), status=RUNNING | status)
    new = states.followed(running, job, answer, DEFAULTS, NOW)
    assert (new.job_deployment_status, new.reason) == (state, reason)
    assert (new.end_time is not None) == (state in ("Complete", "Failed"))
    assert new.succeeded == (state == "Complete" and new.job_status == "SUCCEEDED")
    assert new.failed == running.status.failed + (state in ("Retrying", "Failed"))


@pytest.mark.parametrize(
    ("spec", "state", "next_state"),
    [
        ({"activeDeadlineSeconds": 100}, "Running", "Failed"),
        ({"activeDeadlineSeconds": 101}, "Running", None),
        ({"activeDeadlineSeconds": 1}, "Waiting", None),
        ({"preRunningDeadlineSeconds": 100}, "Initializing", "Retrying"),
        ({"preRunningDeadlineSeconds": 100}, "Waiting", "Retrying"),
        ({"preRunningDeadlineSeconds": 1}, "Running", None),
        ({"suspend": True}, "Initializing", "Suspending"),
        ({"suspend": True}, "Waiting", "Suspending"),
        ({"suspend": True, "activeDeadlineSeconds": 1}, "Complete", None),
    ],
)
def test_what_interrupts_a_job(spec, state, next_state):
    job = stored(ray_job(backoffLimit=1, **spec), status=RUNNING | {"jobDeploymentStatus": state})
    new = states.interrupted(job, NOW)
    assert (new and new.job_deployment_status) == next_state


@pytest.fixture
def submit(tmp_path):
    """Runs a submitter's script in bash. Its `ray` knows a job once it has been submitted."""
    (tmp_path / "python").symlink_to("/bin/true")
    (tmp_path / "ray").write_text(
        f"#!{sys.executable} -I\nimport json, os, sys\nprint(json.dumps(sys.argv[2:]))\n"
        "if sys.argv[2] == 'submit': open('known', 'w')\n"
        "sys.exit(sys.argv[2] == 'status' and not os.path.exists('known'))\n"
    )
    (tmp_path / "ray").chmod(0o755)

    def run(job_id="id-1", **spec):
        job = stored(ray_job(**spec), status={"jobId": job_id})
        built = submission.submitter(job, stored(ray_cluster(name="c")), [], DEFAULTS)
        (container,) = built.spec["template"]["spec"]["containers"]
        as_the_kubelet = {"$$": "$", "$(PYTHONUNBUFFERED)": "1"}
        pattern = "|".join(map(re.escape, as_the_kubelet))
        script = re.sub(pattern, lambda found: as_the_kubelet[found[0]], container["args"][0])
        env = {"PATH": f"{tmp_path}:{os.defpath}"}
        output = subprocess.check_output([*container["command"], script], cwd=tmp_path, env=env)
        return [json.loads(line) for line in output.splitlines()]

    return run


def test_text_reaches_ray_as_typed(submit):
    awkward = """it's "$HOME" `id` $(id) $(PYTHONUNBUFFERED) $$ \\n ! é\n"""
    (sent, _) = submit(
        awkward,
        entrypoint=""" python -c "[print(i) for i in range(3)]" '$$ {a}' # the end\n""",
        runtimeEnvYAML=json.dumps({"env_vars": {"A": awkward}}),
        metadata={awkward: awkward},
        entrypointNumCpus=0.5,
        entrypointResources='{"a b": 1}',
    )
    assert sent[:4] == [
        "submit",
        "--address",
        "http://c-head-svc.ns.svc.cluster.local:8265",
        "--no-wait",
    ]
    assert sent[-5:] == ["--", "python", "-c", "[print(i) for i in range(3)]", "$$ {a}"]
    options = dict(zip(sent[4:-5:2], sent[5:-5:2], strict=True))
    assert json.loads(options.pop("--runtime-env-json")) == {"env_vars": {"A": awkward}}
    assert json.loads(options.pop("--metadata-json")) == {awkward: awkward}
    assert options == {
        "--submission-id": awkward,
        "--entrypoint-num-cpus": "0.500000",
        "--entrypoint-resources": '{"a b":1}',
    }


def test_a_submitter_that_starts_again_only_follows_the_logs(submit):
    assert [call[0] for call in submit()] == ["submit", "logs"]
    assert [call[0] for call in submit()] == ["logs"]


def plan(spec=None, selected=None, settings=DEFAULTS, pending=None, present=("a",)):
    made_from = stored(ray_service())
    clusters = {
        n: RayCluster.from_json(upgrade.new_cluster(made_from, n).to_json()) for n in present
    }
    status = {
        "activeServiceStatus": {"rayClusterName": "a"},
        "pendingServiceStatus": {"rayClusterName": pending},
    }
    service = stored(ray_service(**spec or {}), status=status)
    return upgrade.decide(service, clusters, selected, settings)


EDITED = {"rayClusterConfig": {"rayVersion": "2.53.0"}}


@pytest.mark.parametrize(
    ("strategy", "zero_downtime", "upgrades"),
    [(None, True, True), (None, False, False), ("NewCluster", False, True), ("None", True, False)],
)
def test_the_strategy_decides_whether_an_edit_makes_a_cluster(strategy, zero_downtime, upgrades):
    spec = merged(EDITED, {"upgradeStrategy": {"type": strategy}})
    found = plan(spec, settings=RaySettings(zero_downtime=zero_downtime))
    assert (bool(found.pending_name), found.newest is None, found.create) == (
        upgrades,
        upgrades,
        False,
    )


def test_a_pending_cluster_is_made_under_its_saved_name_and_replaced_after_another_edit():
    assert plan(pending="b").create
    found = plan(EDITED, pending="b", present="ab")
    assert (found.active.name, found.pending) == ("a", None)
    assert re.fullmatch("shop-[a-z0-9]{5}", found.pending_name)


def test_a_cluster_gets_its_count_of_groups_only_once_it_is_active():
    assert "ray.io/num-worker-groups" not in plan(pending="b", present="ab").pending.annotations
    assert plan(pending="b", present="ab").edit is None
    assert plan().edit["metadata"]["annotations"]["ray.io/num-worker-groups"] == "1"


def test_a_cluster_that_already_has_the_traffic_is_promoted_before_any_edit_counts():
    found = plan(EDITED, selected="b", pending="b", present="ab")
    assert (found.active.name, found.pending_name) == ("b", None)


@pytest.mark.parametrize(("mark", "due"), [(ago(60), NOW), ("soon", None), ("2026-01-01", None)])
def test_a_retired_cluster_has_a_minute(mark, due):
    cluster = stored(ray_cluster(), metadata={"annotations": {"trimtab/retired-at": mark}})
    assert upgrade.deletion_time(stored(ray_service()), cluster) == due
