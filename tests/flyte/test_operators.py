"""Spark, Dask and Kubeflow tasks, under CRDs without a schema. The test plays the operator."""

import base64
from datetime import UTC, datetime

import pytest

from tests.flyte import manifests
from tests.flyte.driver import Driver, secret_in
from tests.flyte.operated import sample
from tests.flyte.scenarios import TOKEN, store_token
from tests.flyte.tenants import SECRETS, member
from tests.ray.fleets import foreign_crd
from tests.support.crds import remove_crd
from tests.support.tenants import grant
from trimtab import Pod, merged
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.flyte.keys import SECRETS_GIVEN
from trimtab.controllers.flyte.kinds import OPERATOR_KINDS, MPIJob, PyTorchJob, SparkApplication
from trimtab.testing import Cluster, eventually

CHILD = "r1-a0-0"


def holding(type):
    return {"startTime": "2026-01-01T00:00:00Z", "conditions": [{"type": type, "status": "True"}]}


def spark_in(state):
    driver = {"podName": "driver", "webUIIngressAddress": "ui.example"}
    return {"applicationState": {"state": state}, "sparkApplicationId": "s1", "driverInfo": driver}


def dask_in(state):
    return {"jobStatus": state, "jobRunnerPodName": "runner"}


KUBEFLOW = [holding(each) for each in ("Running", "Failed", "Succeeded")]
STORIES = {
    "pytorch-1": (KUBEFLOW, "/r1-a0-1-master-0/"),
    "tensorflow-1": (KUBEFLOW, "/r1-a0-1-ps-0/"),
    "mpi-1": (KUBEFLOW, "/r1-a0-1-launcher/"),
    "dask-0": ([dask_in(each) for each in ("Running", "Failed", "Successful")], "/runner/"),
    "spark-0": ([spark_in(each) for each in ("RUNNING", "FAILED", "COMPLETED")], "/history/s1"),
}
"""The statuses of a job that runs, fails and succeeds, and a part of one of its last links."""


@pytest.fixture(scope="module")
def overrides(control_plane, services):
    kinds = [kind.kind for type, kind in OPERATOR_KINDS.items() if type != "ray"]
    for kind in kinds:
        Cluster(control_plane.api, "default").create(foreign_crd(kind))
    spark = {"spark-history-server-url": "https://spark.example"}
    link = {"templateUris": ["https://apps.example/{{.connectorID}}/{{.runName}}"]}
    apps = {
        "connectorApps": {"mine": {"endpoint": services.connector.endpoint, "insecure": True}},
        "logs": {"templates": [link]},
    }
    yield {"plugins": {"spark": spark, "kf-operator": {"timeout": "5s"}, "connector-service": apps}}
    for kind in kinds:
        remove_crd(control_plane.api, kind)


def set_status(cluster, kind, name, status):
    eventually(lambda: cluster.exists(kind, name))
    cluster.patch(kind, name, {"status": status})


@pytest.mark.parametrize("name", STORIES)
def test_a_job_runs_fails_and_is_tried_again(run, cluster, services, name):
    task, ((running, failed, succeeded), link) = (
        sample(name, metadata=manifests.retries(1)),
        STORIES[name],
    )
    action, kind = run(task), OPERATOR_KINDS[task.type]
    set_status(cluster, kind, CHILD, running)
    action.await_reason("Executing")
    set_status(cluster, kind, CHILD, failed)
    set_status(cluster, kind, "r1-a0-1", succeeded)
    action.await_success()
    assert (action.status["attempts"], cluster.names(kind)) == (2, ["r1-a0-1"])
    assert any(link in each.uri for each in services.events.received[-1].log_info)
    cluster.delete(TaskAction, action.name)
    eventually(lambda: not cluster.list(kind))


def test_a_connector_apps_job_has_the_configured_links(run, services):
    run(manifests.template(type="batch")).await_reason("Executing")
    (link,) = services.events.received[-1].log_info
    assert link.uri == "https://apps.example/mine/r1"


@pytest.mark.slow
def test_the_executors_job_is_adopted(run, cluster):
    action = run(sample("spark-0"))
    set_status(cluster, SparkApplication, CHILD, spark_in("RUNNING"))
    action.await_reason("Executing")
    before = cluster.get(SparkApplication, CHILD)["metadata"]["uid"]
    gob = base64.b64encode(b"\xff\x81only Go reads this").decode()
    cluster.patch(TaskAction, action.name, {"status": {"pluginState": gob}}, "status")
    eventually(lambda: action.status["pluginState"] != gob)
    set_status(cluster, SparkApplication, CHILD, spark_in("COMPLETED"))
    action.await_success()
    assert cluster.get(SparkApplication, CHILD)["metadata"]["uid"] == before


def test_a_pod_that_cannot_start_ends_the_job(run, cluster):
    store_token(cluster.api)
    action = run(sample("pytorch-0", security_context=SECRETS))
    set_status(cluster, PyTorchJob, CHILD, holding("Created"))
    template = cluster.get(PyTorchJob, CHILD)["spec"]["pytorchReplicaSpecs"]["Master"]["template"]
    pod = cluster.create(Pod(**merged(template, {"metadata": {"name": f"{CHILD}-master-0"}})))
    assert secret_in(cluster, pod["spec"]["containers"][0], "_UNION_TOKEN") == TOKEN
    stuck = manifests.waiting("pytorch", "InvalidImageName", datetime.now(UTC), "no such image")
    cluster.patch(Pod, pod["metadata"]["name"], {"status": stuck}, "status")
    assert "no such image" in action.await_failure()
    eventually(lambda: not cluster.list(PyTorchJob))


@pytest.mark.slow
def test_a_job_that_no_operator_starts_fails(run):
    assert "has not started PyTorchJob" in run(sample("pytorch-0")).await_failure()


@pytest.mark.slow
def test_a_job_that_relied_on_the_webhook_is_replaced(run, cluster):
    store_token(cluster.api)
    action = run(sample("spark-0", security_context=SECRETS))
    eventually(lambda: cluster.exists(SparkApplication, CHILD))
    cluster.patch(SparkApplication, CHILD, {"metadata": {"annotations": {SECRETS_GIVEN: None}}})
    eventually(lambda: action.status.get("systemFailures") == 1)
    eventually(
        lambda: SECRETS_GIVEN in cluster.get(SparkApplication, CHILD)["metadata"]["annotations"]
    )


@pytest.mark.parametrize(("name", "kind"), [("spark-0", SparkApplication), ("mpi-0", MPIJob)])
def test_g10_an_author_borrows_no_operators_rights(run, control_plane, cluster, store, name, kind):
    user = member(control_plane, cluster, store.top)
    refused = Driver(user, store, manifests.action(sample(name), base=store.top))
    assert f"needs the right to create {kind.kind.resource}" in refused.await_failure()
    assert not cluster.list(kind)
    grant(control_plane, user.account, cluster.namespace, kind, "create")
    Driver(user, store, manifests.action(sample(name), "a1", base=store.top))
    eventually(lambda: cluster.names(kind) == ["r1-a1-0"])
