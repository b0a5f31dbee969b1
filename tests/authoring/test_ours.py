"""Our five controllers under `check_faults`."""

import pytest

from tests.authoring.findings import findings
from tests.codeflare import manifests as codeflare
from tests.eno import manifests as eno
from tests.eno import stage
from tests.flyte import manifests as flyte
from tests.flyte.services import Connector, Events
from tests.flyte.stores import FileStore
from tests.jobset import manifests as jobset
from tests.jobset.driver import script_pods
from tests.ray import manifests as ray
from tests.ray.fake import Dashboard
from trimtab import ConfigMap, Context, Job, Pod
from trimtab.controllers.codeflare import AppWrapper
from trimtab.controllers.eno import Composition
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.jobset import JobSet
from trimtab.controllers.ray import RayCluster, RayJob
from trimtab.testing import Harness, check_faults

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]


def end_pods(cluster, code, selector=""):
    script = {"trimtab/run-seconds": "0", "trimtab/exit-code": str(code)}
    for name in cluster.names(Pod, selector):
        cluster.patch(Pod, name, {"metadata": {"annotations": script}})


@check_faults
def test_a_jobset_restarts_once_and_completes(cluster):
    harness = Harness(cluster, "jobset")
    script_pods(cluster, run_seconds="3600")
    workers = jobset.replicated("workers", pod={"restartPolicy": "Never"})
    network = {"enableDNSHostnames": True}
    cluster.create(jobset.jobset("js", workers, failurePolicy={"maxRestarts": 2}, network=network))
    harness.settle()
    end_pods(cluster, 1)
    harness.settle()
    assert cluster.get(JobSet, "js")["status"]["restarts"] == 1
    end_pods(cluster, 0)
    harness.settle()
    assert cluster.get(JobSet, "js")["status"]["terminalState"] == "Completed"


@check_faults
def test_a_ray_cluster_grows_and_is_suspended(cluster):
    harness = Harness(cluster, "ray")
    cluster.create(ray.ray_cluster())
    harness.settle()
    cluster.patch(RayCluster, ray.C, {"spec": {"workerGroupSpecs": [ray.group(replicas=2)]}})
    harness.settle()
    assert len(cluster.list(Pod)) == 3
    cluster.patch(RayCluster, ray.C, {"spec": {"suspend": True}})
    harness.settle()
    assert not cluster.list(Pod)


@check_faults
def test_a_ray_job_is_submitted_once_and_its_cluster_is_removed(cluster, monkeypatch):
    dashboard = Dashboard()

    def proxy(ctx, to, port, method, path, *, headers=None, body=b"", seconds=10):
        return dashboard.answer(method, path, headers or {}, body)

    monkeypatch.setattr(Context, "proxy", proxy)
    harness = Harness(cluster, "ray", settings={"use_kubernetes_proxy": True})
    cluster.create(ray.ray_job(submissionMode="HTTPMode", shutdownAfterJobFinishes=True))
    harness.settle()
    (job_id,) = dashboard.jobs
    dashboard.report(job_id, "SUCCEEDED")
    harness.settle()
    assert cluster.get(RayJob, "train")["status"]["jobDeploymentStatus"] == "Complete"
    assert len(dashboard.sent("POST", "/api/jobs/")) == 1
    assert not cluster.list(RayCluster)


@check_faults
def test_an_app_wrapper_is_admitted_and_completes(cluster):
    harness = Harness(cluster, "codeflare")
    script_pods(cluster, run_seconds="3600")
    items = codeflare.item(codeflare.job("work"), done="Complete")
    cluster.create(codeflare.wrapper("work", codeflare.item(codeflare.config_map("data")), items))
    harness.settle()
    assert cluster.get(AppWrapper, "work")["status"]["state"] == "Running"
    end_pods(cluster, 0)
    harness.settle()
    assert cluster.get(AppWrapper, "work")["status"]["state"] == "Completed"
    cluster.delete(AppWrapper, "work")
    harness.settle()
    assert not cluster.list(Job)


@pytest.fixture(scope="module")
def events():
    with Events() as events:
        yield events


def flyte_harness(cluster, events, folder, **settings):
    events.received.clear()
    store = FileStore(folder)
    executor = {"EventsServiceURL": events.url, "cacheServiceURL": events.url}
    settings |= {"executor": executor, "storage": store.settings}
    return Harness(cluster, "flyte", settings=settings), f"{store.top}/{cluster.namespace}"


@check_faults
def test_a_flyte_task_is_retried_once_and_succeeds(cluster, events, tmp_path):
    harness, base = flyte_harness(cluster, events, tmp_path)
    cluster.create(flyte.action(flyte.template(metadata=flyte.retries(1)), base=base))
    harness.settle()
    end_pods(cluster, 1)
    harness.settle(until=lambda: cluster.exists(Pod, "r1-a0-1"))
    end_pods(cluster, 0)
    harness.settle()
    assert cluster.get(TaskAction, "r1-a0")["status"]["attempts"] == 2
    assert events.phases()[-1] == "SUCCEEDED"


def test_a_flyte_connectors_job_is_never_created_twice(cluster, events, tmp_path):
    """`CreateTask` cannot be repeated, so a crash right beside it fails the attempt."""
    jobs_made = set()

    def scenario(cluster):
        with Connector("batch") as connector:
            route = {"defaultConnector": {"endpoint": connector.endpoint}}
            plugins = {"connector-service": route | {"supportedTaskTypes": ["batch"]}}
            harness, base = flyte_harness(cluster, events, tmp_path, plugins=plugins)
            cluster.create(flyte.action(flyte.template(type="batch"), base=base))
            try:
                harness.settle()
            finally:
                jobs_made.add(len(connector.created))
            cluster.delete(TaskAction, "r1-a0")
            harness.settle()
            assert (len(connector.created), len(set(connector.deleted))) == (1, 1)
            assert events.phases()[-1] == "ABORTED"

    # A job that is first heard of while it runs was never Queued.
    # The state differs in every run, and two clean ones may share its base64 padding by chance.
    found = findings(scenario, cluster, ignore=["status.phaseHistory", "status.pluginState"])
    assert [name.partition(" (")[0] for name in found] == [
        "crash after write 2",
        "crash before write 3",
    ]
    assert all("no answer was kept" in each for each in found.values())
    assert jobs_made == {0, 1}


class TestWithPodsThatRun:
    @pytest.fixture(scope="class")
    @classmethod
    def control_plane(cls, tmp_path_factory):
        with stage.running_plane(tmp_path_factory.mktemp("logs")) as plane:
            yield plane

    # The ledger holds a resourceVersion, and is never made if nothing is synthesized.
    @check_faults(ignore=["ConfigMap/eno-synthesis-slots"])
    def test_a_composition_is_synthesized_and_deleted(self, cluster):
        here = cluster.namespace
        settings = stage.SETTINGS | stage.IN_PLACE | {"synthesizer_pod_namespace": here}
        harness = Harness(cluster, "eno", settings=settings)
        cluster.create(eno.synthesizer(here, eno.prints(eno.config_map("made", here))))
        cluster.create(eno.composition("main", here))
        harness.settle(until=lambda: cluster.get(ConfigMap, "made") and not cluster.list(Pod))
        assert cluster.get(Composition, "main")["status"]["simplified"] == {"status": "Ready"}
        cluster.delete(Composition, "main")
        harness.settle()
        assert not cluster.exists(ConfigMap, "made")
