"""What a team must hear of its JobSets and Ray objects before it takes over. Needs no operator."""

from contextlib import closing

import pytest
import yaml

from tests.jobset import manifests as jobsets
from tests.jobset.driver import script_pods
from tests.plan.support import plan_of, writes_in
from tests.ray.manifests import ray_cluster, ray_job
from tests.support.proxy import Proxy
from trimtab import Pod, merged
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.controllers.ray import RayCluster, RayJob
from trimtab.controllers.ray.pods.build import head_pod
from trimtab.controllers.ray.settings import RaySettings
from trimtab.install import install
from trimtab.kube.objects import reference_to
from trimtab.testing import Cluster, eventually
from trimtab.testing.plugin import running_control_plane

pytestmark = pytest.mark.slow

SETTINGS = {
    "ray": {"use_kubernetes_proxy": True, "register_webhooks": False},
    "jobset": {"register_webhooks": False},
}


def with_a_head(cluster, ray):
    owner = reference_to(ray) | {"controller": True}
    marks = {"metadata": {"name": "head", "ownerReferences": [owner]}}
    script_pods(cluster, run_seconds="3600")
    cluster.create(merged(head_pod(ray, RaySettings()).to_json(), marks))
    eventually(lambda: cluster.get(Pod, "head")["status"]["phase"] == "Running")
    cluster.patch(RayCluster, ray.name, {"status": {"head": {"podName": "head"}}}, "status")


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plan")
    config = folder / "config.yaml"
    config.write_text(yaml.safe_dump({"controllers": SETTINGS}))
    with (
        running_control_plane(folder) as plane,
        closing(Proxy(plane.api.transport, folder)) as proxy,
    ):
        list(install(plane.api, Setup.load(Options(list(SETTINGS), [], config))))
        cluster = Cluster.in_new_namespace(plane.api)
        in_place = {"restartStrategy": "InPlaceRestart"}
        cluster.create(jobsets.jobset("in-place", jobsets.replicated("w"), failurePolicy=in_place))
        cluster.create(jobsets.ours("restartjob-action"))
        cluster.create(jobsets.jobset("plain", jobsets.replicated("w")))

        with_a_head(cluster, RayCluster.from_json(cluster.create(ray_cluster(name="shared"))))
        borrowing = {"clusterSelector": {"ray.io/cluster": "shared"}, "rayClusterSpec": None}
        cluster.create(ray_job("cut-off", submissionMode="HTTPMode", **borrowing))
        running = {"jobDeploymentStatus": "Running", "jobId": "a", "rayClusterName": "shared"}
        cluster.patch(RayJob, "cut-off", {"status": running}, "status")
        proxy.pods = lambda *_: (503, b"no route to the head")
        return plan_of(proxy.kubeconfig, "--controllers", "ray,jobset", "--config", config)


def warning_about(plan, name):
    (found,) = (each for each in plan["warnings"] if each["reconciling"]["name"] == name)
    return found


@pytest.mark.parametrize(
    ("name", "feature"),
    [("in-place", "InPlaceRestart"), ("alpha", "RestartJob")],
)
def test_an_object_that_needs_what_we_lack_is_reported_and_left_untouched(plan, name, feature):
    warning = warning_about(plan, name)
    assert (warning["reason"], feature in warning["message"]) == ("UnsupportedFeature", True)
    assert name not in [write["reconciling"]["name"] for write in plan["writes"]]
    assert ("create", "Job", "plain-w-0") in writes_in(plan)


def test_a_dashboard_that_cannot_be_reached_is_reported(plan):
    warning = warning_about(plan, "cut-off")
    assert (warning["reason"], "503" in warning["message"]) == ("DashboardUnavailable", True)


def test_the_exit_status_says_that_not_all_would_be_served(plan):
    unserved = {each["reconciling"]["name"] for each in plan["unserved"]}
    assert (plan["status"], unserved) == (2, {"in-place", "alpha"})
