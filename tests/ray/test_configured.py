"""A fleet that runs with KubeRay's own file and variables, and most of what they can turn on."""

import pytest
import yaml

from tests.ray import manifests
from tests.ray.driver import name_of, uids, variables
from tests.ray.fleets import foreign_crd, ray_fleet, world_in
from tests.ray.manifests import C, head_of, ray_job, ray_service, workers_of
from tests.support import web
from trimtab import ApiError, Job, Pod, merged
from trimtab.controllers.ray import RayCluster
from trimtab.controllers.ray.kinds import Route
from trimtab.controllers.ray.scheduling.volcano import PodGroup
from trimtab.kinds import Ingress
from trimtab.sandbox.ports import free_port
from trimtab.testing import Cluster, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def namespaces(control_plane, crds):
    """One for each test, and anew for each set of CRDs."""
    return [Cluster.in_new_namespace(control_plane.api) for _ in range(8)]


@pytest.fixture
def cluster(namespaces):
    return namespaces.pop()


@pytest.fixture(scope="module")
def fleet(control_plane, crds, namespaces, tmp_path_factory):
    directory, metrics = tmp_path_factory.mktemp("fleet"), f"127.0.0.1:{free_port()}"
    configuration = {
        "apiVersion": "config.ray.io/v1alpha1",
        "kind": "Configuration",
        "watchNamespace": ",".join(each.namespace for each in namespaces),
        "batchScheduler": "volcano",
        "forcedClusterUpgrade": True,
        "enableMetrics": True,
        "headSidecarContainers": [{"name": "head-logs", "image": "example.invalid/logs"}],
        "workerSidecarContainers": [{"name": "worker-logs", "image": "example.invalid/logs"}],
        "defaultContainerEnvs": [{"name": "TEAM", "value": "blue"}],
    }
    (directory / "kuberay.yaml").write_text(yaml.safe_dump(configuration))
    env = {
        "ENABLE_WEBHOOKS": "true",
        "DELETE_RAYJOB_CR_AFTER_JOB_FINISHES": "true",
        "RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS": "3",
    }
    installed = [*crds, foreign_crd(PodGroup.kind), foreign_crd(Route.kind)]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        with ray_fleet(control_plane, directory, installed, {"config": "kuberay.yaml"}) as fleet:
            (watcher,) = fleet.processes("watch")
            watcher.kill()
            own = {
                "KUBECONFIG": str(fleet.kubeconfigs["watch"]),
                "TRIMTAB_METRICS__ADDRESS": metrics,
            }
            fleet.roles.await_ready(fleet.roles.start("watch", env=own))
            fleet.metrics_url = f"http://{metrics}/metrics"
            path = RayCluster.kind.path(namespaces[0].namespace)
            probe = "POST", path, manifests.ray_cluster()
            eventually(lambda: control_plane.api.request(*probe, query={"dryRun": "All"}))
            yield fleet


@pytest.fixture
def run(fleet, cluster):
    with world_in(fleet, cluster) as world:
        yield world


def schedule(ray, count):
    """As Volcano would."""
    for pod in eventually(lambda: len(pods := ray.pods()) == count and pods):
        bind(ray.cluster, pod)


def bind(cluster, pod):
    binding = {"metadata": {"name": name_of(pod)}, "target": {"kind": "Node", "name": "sandbox"}}
    cluster.api.request("POST", Pod.kind.path(cluster.namespace, name_of(pod), "binding"), binding)


def test_a_cluster_is_one_gang(run, base, cluster):
    ray = run(merged(base, {"metadata": {"labels": {"volcano.sh/queue-name": "research"}}}))
    assert eventually(lambda: cluster.get(PodGroup, f"ray-{C}-pg"))["spec"] == {
        "minMember": 2,
        "minResources": {"cpu": "2", "memory": "6Gi"},
        "queue": "research",
    }
    (worker,) = ray.await_workers(1)
    assert worker["spec"]["schedulerName"] == "volcano"
    assert worker["metadata"]["labels"]["volcano.sh/queue-name"] == "research"
    assert worker["metadata"]["annotations"]["scheduling.k8s.io/group-name"] == f"ray-{C}-pg"
    assert worker["metadata"]["annotations"]["volcano.sh/task-spec"] == "workergroup"
    ray.scale(3)
    eventually(lambda: cluster.get(PodGroup, f"ray-{C}-pg")["spec"]["minMember"] == 4)


def test_a_jobs_gang_holds_its_submitter_until_it_ends(run, cluster):
    def gang():
        (group,) = cluster.list(PodGroup)
        assert name_of(group) == "ray-train-pg"
        return group["spec"]["minMember"], group["spec"]["minResources"]["cpu"]

    job = run(ray_job())
    schedule(job.ray, 2)
    job.report("SUCCEEDED")
    assert gang() == (2, "2500m")
    bind(cluster, eventually(lambda: cluster.list(Pod, "job-name=train"))[0])
    job.end_submitter()
    job.await_state("Complete")
    eventually(lambda: gang() == (2, "2"))


def test_a_forced_upgrade_replaces_what_changed_and_is_not_fooled_by_sidecars(run, base):
    ray = run(base)
    schedule(ray, 2)
    ray.await_ready(1)
    head, workers = ray.head(), ray.pods("worker")
    assert [pod["spec"]["containers"][-1]["name"] for pod in (head, *workers)] == [
        "head-logs",
        "worker-logs",
    ]
    assert variables(head["spec"]["containers"][0])["TEAM"] == "blue"
    ray.edit(lambda s: workers_of(s)["template"]["spec"]["containers"][0].update(image="a.invalid"))
    ray.await_workers(1, without=workers)
    assert uids(ray.pods("head")) == uids([head])
    ray.edit(lambda spec: head_of(spec)["resources"]["limits"].update(cpu="2"))
    ray.await_new_head(head)


def test_openshift_gets_a_route_in_place_of_an_ingress(run, base, cluster):
    run(merged(base, {"spec": {"headGroupSpec": {"enableIngress": True}}})).await_event(
        "CreatedRoute"
    )
    assert cluster.get(Route, f"{C}-head-route")["spec"] == {
        "to": {"kind": "Service", "name": f"{C}-head-svc", "weight": 100},
        "port": {"targetPort": 8265},
        "wildcardPolicy": "None",
    }
    assert cluster.list(Ingress) == []


def test_the_webhooks_refuse_bad_names(run, base):
    twice = merged(base, {"spec": {"workerGroupSpecs": base["spec"]["workerGroupSpecs"] * 2}})
    for manifest, complaint in (
        (twice, "2 groups are named 'workergroup'"),
        (merged(base, {"metadata": {"name": "1st"}}), "start with a letter"),
        (ray_job("a" * 48), "at most 47"),
        (ray_service("a.b"), "lower-case letters, digits and hyphens"),
    ):
        with pytest.raises(ApiError, match=complaint):
            run(manifest)


def test_a_job_whose_dashboard_stays_down_fails_and_is_deleted(run, cluster):
    run.new_dashboards(failure=lambda: (503, b"no endpoints"))
    job = run(
        ray_job(
            submissionMode="HTTPMode", shutdownAfterJobFinishes=True, ttlSecondsAfterFinished=600
        )
    )
    schedule(job.ray, 2)
    job.await_state("Failed", reason="JobStatusCheckTimeoutExceeded")
    job.patch(ttlSecondsAfterFinished=0)
    job.await_gone()


def test_metrics_follow_the_statuses(run, cluster, fleet):
    job, service = run(ray_job(submissionMode="HTTPMode")), run(ray_service())
    for ray in (job.ray, service.pending):
        schedule(ray, 2)
    job.report("SUCCEEDED")
    service.await_ready()
    expected = [
        ("cluster_info", 'owner_kind="RayJob"'),
        ("cluster_condition_provisioned", 'condition="true"'),
        ("cluster_provisioned_duration_seconds", f'name="{job.ray.name}"'),
        ("job_info", f'uid="{job.get()["metadata"]["uid"]}"'),
        ("job_deployment_status", 'deployment_status="Complete"'),
        ("job_execution_duration_seconds", 'retry_count="0"'),
        ("service_info", 'name="shop"'),
        ("service_condition_ready", 'condition="true"'),
        ("service_condition_upgrade_in_progress", 'condition="false"'),
    ]

    def scraped():
        lines = web.get(fleet.metrics_url).data.decode().splitlines()
        mine = [line for line in lines if f'namespace="{cluster.namespace}"' in line]
        for name, label in expected:
            assert any(line.startswith(f"kuberay_{name}{{") and label in line for line in mine), (
                name
            )
        return True

    eventually(scraped)


def test_only_the_listed_namespaces_and_our_own_jobs_are_watched(run, base, fleet, control_plane):
    elsewhere = Cluster.in_new_namespace(control_plane.api)
    elsewhere.create(base)
    run(base).await_workers(1)
    assert (elsewhere.list(Pod), elsewhere.get(RayCluster, C).get("status")) == ([], None)
    streams = [stream for each in fleet.setup.controllers.values() for stream in each.streams]
    assert {str(each.selector) for each in streams if each.kind == Job.kind} == {
        "app.kubernetes.io/created-by in (kuberay-operator)"
    }
