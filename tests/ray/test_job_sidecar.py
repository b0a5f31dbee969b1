"""RayJobs whose submitter is a container of the head."""

from types import SimpleNamespace

import pytest

from tests.ray.building import DEFAULTS, NOW, ago, stored
from tests.ray.driver import name_of, variables
from tests.ray.endings import SIDECAR, SUBMITTER, exited, set_sidecar
from tests.ray.manifests import group, ray_cluster, ray_job
from trimtab import Job, Pod, merged
from trimtab.controllers.ray import RayCluster
from trimtab.controllers.ray.job.lookups import submitter_of
from trimtab.controllers.ray.job.own_cluster import new_cluster
from trimtab.controllers.ray.job.submitter_state import Submitter, of_head
from trimtab.controllers.ray.pods.build import head_pod
from trimtab.controllers.ray.settings import RaySettings
from trimtab.testing import eventually

RESTARTING = RaySettings(feature_gates={"SidecarSubmitterRestart": True})
RUNNING = {"running": {}}


def head(settings=DEFAULTS, **cluster_spec):
    status = {"jobId": "id-1", "rayClusterName": "c"}
    job = stored(ray_job(**SIDECAR, rayClusterSpec=cluster_spec), status=status)
    made = new_cluster(job, job.spec.ray_cluster_spec, settings).to_json()
    assert made["metadata"]["annotations"]["ray.io/disable-provisioned-head-restart"] == "true"
    return head_pod(stored(made), settings).to_json()


@pytest.mark.parametrize(("settings", "policy"), [(DEFAULTS, None), (RESTARTING, "OnFailure")])
def test_only_a_sidecar_that_may_restart_asks_whether_the_job_is_known(settings, policy):
    spec = head(settings)["spec"]
    _, sidecar = spec["containers"]
    assert (sidecar["name"], sidecar.get("restartPolicy")) == (SUBMITTER, policy)
    assert spec["restartPolicy"] == "Never"
    assert "ray job submit --address http://127.0.0.1:8265 " in sidecar["args"][0]
    for words in ("ray job status", "--no-wait", "ray job logs"):
        assert (words in sidecar["args"][0]) == bool(policy)


def test_the_sidecar_has_the_clusters_token():
    ray, sidecar = map(variables, head(authOptions={"mode": "token"})["spec"]["containers"])
    assert sidecar["RAY_AUTH_TOKEN"] == ray["RAY_AUTH_TOKEN"]
    assert sidecar["RAY_AUTH_MODE"] == "token"


@pytest.mark.parametrize(
    ("settings", "state", "restarts", "verdict"),
    [
        (DEFAULTS, RUNNING, 0, Submitter()),
        (DEFAULTS, exited(0, ago(0)), 0, Submitter(NOW)),
        (DEFAULTS, exited(3), 0, Submitter(failure="it exited with code 3")),
        (RESTARTING, exited(3), 1, Submitter()),
        (RESTARTING, RUNNING, 2, Submitter(failure="it restarted 2 times")),
        (RESTARTING, exited(0, ago(0)), 2, Submitter(NOW)),
    ],
)
def test_how_a_sidecar_is_doing(settings, state, restarts, verdict):
    status = {"containerStatuses": [{"name": SUBMITTER, "state": state, "restartCount": restarts}]}
    assert of_head(Pod.from_json(head(settings) | {"status": status})) == verdict


def test_a_cluster_that_only_the_cache_lacks_fails_no_job():
    def owned_by(uid):
        return {"ownerReferences": [{"uid": uid, "controller": True, "kind": "Any", "name": "a"}]}

    job = stored(ray_job(**SIDECAR), status={"rayClusterName": "c"})
    status = {"head": {"podName": "h"}}
    live_objects = {
        "c": stored(
            ray_cluster(name="c"), metadata=owned_by(job.uid) | {"uid": "u2"}, status=status
        ),
        "h": Pod.from_json(merged(head(), {"metadata": owned_by("u2")})),
    }
    ctx = SimpleNamespace(get=lambda kind, name, live: live_objects.get(name) if live else None)
    assert submitter_of(job, None, ctx) == Submitter()
    del live_objects["h"]
    assert submitter_of(job, None, ctx).head_is_lost


@pytest.mark.slow
def test_the_job_is_complete_only_once_its_sidecar_has_ended(run, cluster):
    job = run(ray_job(**SIDECAR, shutdownAfterJobFinishes=True))
    job_id, ray = job.report("SUCCEEDED"), job.ray
    job.await_state("Running", jobStatus="SUCCEEDED")
    assert variables(ray.head()["spec"]["containers"][1])["RAY_JOB_SUBMISSION_ID"] == job_id
    assert (cluster.list(Job), ray.dashboard.sent("POST", "/api/jobs/")) == ([], [])
    set_sidecar(ray, exited(0))
    job.await_state("Complete", succeeded=1)
    ray.await_gone()


@pytest.mark.slow
@pytest.mark.parametrize(("ray_says", "reason"), [("FAILED", "App"), ("RUNNING", "Submission")])
def test_a_sidecar_that_fails_fails_the_job(run, ray_says, reason):
    job = run(ray_job(**SIDECAR))
    job.report(ray_says)
    set_sidecar(job.ray, exited(1))
    job.await_state("Failed", reason=f"{reason}Failed", failed=1)


@pytest.mark.slow
@pytest.mark.parametrize("lost", [Pod, RayCluster])
def test_a_job_that_loses_its_head_runs_again_only_as_a_retry(run, cluster, lost):
    job = run(ray_job(**SIDECAR, backoffLimit=1))
    for failed in range(2):
        job.await_state("Running", failed=failed)
        cluster.delete(lost, name_of(job.ray.head()) if lost is Pod else job.ray.name)
    job.await_state("Failed", reason="AppFailed", failed=2)
    job.settle()
    eventually(lambda: not cluster.list(Pod, "ray.io/node-type=head"))


@pytest.mark.slow
def test_a_job_that_ends_before_its_workers_start_is_not_stuck(run):
    stuck = group()
    stuck["template"]["spec"]["nodeSelector"] = {"example.invalid/pool": "none"}
    job = run(ray_job(**SIDECAR, rayClusterSpec={"workerGroupSpecs": [stuck]}))
    job.ray.await_condition("HeadPodReady", "True")
    job.ray.dashboard.report(job.await_state("Initializing")["jobId"], "SUCCEEDED")
    set_sidecar(job.ray, exited(0))
    job.await_state("Complete", succeeded=1)
