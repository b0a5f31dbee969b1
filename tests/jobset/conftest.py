from contextlib import suppress
from functools import partial

import pytest

from tests.jobset import manifests
from tests.jobset.driver import PREFIX, Driver, script_pods
from tests.support.crds import remove_crd
from tests.support.proxy import Proxy
from trimtab import AlreadyExists, Key, Node, NotFound, Pod
from trimtab.controllers.jobset import JobSet
from trimtab.kube.transport import Transport
from trimtab.sandbox.node import node_manifest
from trimtab.store.workqueue import WorkQueue
from trimtab.testing import Cluster, Fleet, eventually


@pytest.fixture(scope="module")
def crd():
    """A module overrides this to run under someone else's CRD."""
    return


@pytest.fixture(scope="module")
def settings():
    return {}


@pytest.fixture(scope="module")
def jobset_proxy(control_plane, tmp_path_factory):
    proxy = Proxy(control_plane.api.transport, tmp_path_factory.mktemp("proxy"))
    yield proxy
    proxy.close()


@pytest.fixture(scope="module")
def fleet(control_plane, jobset_proxy, crd, settings, tmp_path_factory):
    default = Cluster(control_plane.api, "default")
    remove_crd(control_plane.api, JobSet.kind)
    if crd:
        default.create(crd)
    folder, config = tmp_path_factory.mktemp("fleet"), {"controllers": {"jobset": settings}}
    with Fleet(control_plane, folder, controllers=["jobset"], config=config) as fleet:
        fleet.install()
        # So every scenario also proves the RBAC. Workers get their token by way of the proxy.
        fleet.use_service_accounts()
        jobset_proxy.transport = Transport(str(fleet.kubeconfigs["worker"]))
        fleet.kubeconfigs["worker"] = jobset_proxy.kubeconfig
        fleet.start("watch", "worker", "worker", "webhook")
        fleet.await_serving()
        eventually(lambda: "network" in dry_run(default, manifests.jobset("probe"))["spec"])
        yield fleet
        said = fleet.log("worker") + fleet.log("watch") + fleet.log("webhook")
        assert "Traceback" not in said
        assert "is forbidden: User" not in said


def dry_run(cluster, manifest):
    path = JobSet.kind.path(cluster.namespace)
    return cluster.api.request("POST", path, manifest, query={"dryRun": "All"})


@pytest.fixture
def run(fleet, cluster):
    """Creates a JobSet, whose pods run until the test ends them."""
    script_pods(cluster, run_seconds="3600")
    yield partial(Driver, cluster)
    for name in cluster.names(JobSet):
        with suppress(NotFound):
            cluster.delete(JobSet, name)


@pytest.fixture
def pools(control_plane):
    """Three node pools of two nodes each, by node name."""
    default = Cluster(control_plane.api, "default")
    nodes = {f"{pool}-{number}": pool for pool in ("red", "green", "blue") for number in (1, 2)}
    for name, pool in nodes.items():
        with suppress(AlreadyExists):
            default.create(node_manifest(name, {manifests.POOL: pool}))
    eventually(lambda: not any(node["spec"].get("taints") for node in default.list(Node)))
    yield nodes
    # Pods that remain would keep the next test's Jobs out of these pools.
    for jobset in control_plane.api.list(JobSet.kind):
        with suppress(NotFound):
            control_plane.api.delete(JobSet.kind, Key.of(jobset))
    eventually(lambda: not control_plane.api.list(Pod.kind, selector=PREFIX + "job-key"), 120)


@pytest.fixture
def settle(fleet, cluster):
    """Waits until a JobSet has been reconciled against the cluster as it is now."""

    def settle(js):
        fleet.await_delivery("jobset")
        WorkQueue(fleet.store).enqueue("jobset", Key(cluster.namespace, js.name))
        fleet.await_idle("jobset")

    return settle
