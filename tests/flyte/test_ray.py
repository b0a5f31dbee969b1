"""Ray tasks, run by our own `ray` controller on simulated pods, under the generated RBAC."""

from contextlib import closing

import pytest

from tests.flyte import manifests
from tests.flyte.driver import Driver, secret_in
from tests.flyte.manifests import template
from tests.flyte.scenarios import TOKEN, store_token
from tests.flyte.tenants import SECRETS, member
from tests.jobset.driver import script_pods
from tests.ray.driver import JobDriver, World
from tests.ray.fake import Heads
from tests.ray.fleets import KINDS, QUICK
from tests.support.crds import remove_crd
from tests.support.proxy import Proxy
from tests.support.tenants import grant
from trimtab import Namespace, Pod, Service
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.ray import RayCluster, RayCronJob, RayJob
from trimtab.kinds import Ingress, Role
from trimtab.kube.transport import Transport
from trimtab.testing import Cluster, Fleet, eventually

pytestmark = pytest.mark.slow
DASHBOARD = {"displayName": "Ray", "templateUris": ["https://ray.example/{{.rayClusterName}}"]}


def ray_task(cluster=None, **fields):
    workers = {"workerGroupSpec": [{"groupName": "small", "replicas": 2}]}
    return template(type="ray", custom={"rayCluster": workers | (cluster or {})}, **fields)


@pytest.fixture(scope="module")
def fleet(control_plane, store, services, tmp_path_factory):
    remove_crd(control_plane.api, TaskAction.kind)
    default = Cluster(control_plane.api, "default")
    if not default.exists(Namespace, "flyte"):
        default.create(Namespace(metadata={"name": "flyte"}).to_json())
    flyte = {
        # So long that only a watch can bring the news in time.
        "executor": {"EventsServiceURL": services.events.url, "requeueDuration": "10m"},
        "plugins": {"ray": {"dashboardURLTemplate": DASHBOARD}},
        "storage": store.settings,
    }
    folder = tmp_path_factory.mktemp("fleet")
    config = {"controllers": {"flyte": flyte, "ray": QUICK}}
    with (
        closing(Proxy(control_plane.api.transport, folder)) as proxy,
        Fleet(control_plane, folder, controllers=["flyte", "ray"], config=config) as fleet,
    ):
        fleet.install()
        fleet.use_service_accounts()
        proxy.pods, proxy.transport = Heads(), Transport(str(fleet.kubeconfigs["worker"]))
        fleet.kubeconfigs["worker"], fleet.proxy = proxy.kubeconfig, proxy
        fleet.start("webhook", "watch", "worker")
        fleet.await_serving()
        yield fleet
        said = fleet.log("worker") + fleet.log("watch") + fleet.log("webhook")
        assert "Traceback" not in said
        assert "is forbidden: User" not in said
    for kind in (*KINDS, RayCronJob):
        remove_crd(control_plane.api, kind.kind)


@pytest.fixture
def job_of(fleet, cluster, run):
    script_pods(cluster, manual="false", run_seconds="3600")

    def job_of(action):
        eventually(lambda: cluster.exists(RayJob, f"{action.name}-0"))
        return JobDriver(World(fleet, cluster, fleet.proxy.pods), f"{action.name}-0")

    return job_of


def test_a_task_runs_on_a_cluster_of_its_own(run, job_of, cluster, services):
    store_token(cluster.api)
    action = run(ray_task(security_context=SECRETS))
    job = job_of(action)
    job.report("RUNNING")
    job.await_state("Running", jobStatus="RUNNING")
    for pod in (job.ray.head(), *job.ray.await_workers(2)):
        assert secret_in(cluster, pod["spec"]["containers"][0], "_UNION_TOKEN") == TOKEN
    assert {each["spec"]["type"] for each in cluster.list(Service)} == {"ClusterIP"}
    assert (cluster.list(Ingress), cluster.list(Role)) == ([], [])

    event = eventually(lambda: [each for each in services.events.received if each.log_info])[-1]
    (link,) = event.log_info
    assert (link.uri, link.ready) == (f"https://ray.example/{job.ray.name}", True)
    assert event.log_context.primary_pod_name == job.ray.head()["metadata"]["name"]

    job.report("SUCCEEDED")
    job.end_submitter()
    action.await_success()
    assert action.history[-2:] == ["Executing", "Completed"]
    cluster.delete(TaskAction, action.name)
    eventually(lambda: not (cluster.list(RayJob) or cluster.list(RayCluster) or cluster.list(Pod)))


def test_a_failed_job_fails_its_task(run, job_of):
    action = run(ray_task())
    job = job_of(action)
    job.report("FAILED", message="out of cheese")
    job.end_submitter()
    assert "out of cheese" in action.await_failure()
    assert action.error == ("USER", "TaskFailedWithError")


def test_g10_an_author_gains_no_autoscaler(job_of, control_plane, cluster, store):
    user = member(control_plane, cluster, store.top)

    def as_member(task, name):
        return Driver(user, store, manifests.action(task, name, base=store.top))

    job_of(as_member(ray_task(), "plain")).await_state("Running")
    autoscaled = ray_task({"enableAutoscaling": True})
    assert "needs the right to patch pods" in as_member(autoscaled, "refused").await_failure()
    assert (cluster.names(RayJob), cluster.list(Role, "ray.io/cluster")) == (["r1-plain-0"], [])

    grant(control_plane, user.account, cluster.namespace, Pod, "get", "list", "watch", "patch")
    grant(control_plane, user.account, cluster.namespace, RayCluster, "get", "patch")
    job = job_of(as_member(autoscaled, "allowed"))
    job.await_state("Running")
    assert cluster.exists(Role, job.ray.name)
