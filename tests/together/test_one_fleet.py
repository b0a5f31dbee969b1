import pytest

from tests.codeflare import manifests as codeflare
from tests.eno import manifests as eno
from tests.flyte import manifests as flyte
from tests.flyte.driver import Driver
from tests.jobset.driver import script_pods
from tests.ray import manifests as ray
from trimtab import Pod
from trimtab.controllers.codeflare import AppWrapper
from trimtab.controllers.eno import Composition
from trimtab.controllers.jobset import JobSet
from trimtab.controllers.ray import RayCluster
from trimtab.testing import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def at_work(world):
    world.fleet.start("watch", "worker", "worker", "beat")
    world.fleet.await_serving()


def test_eno_composes_a_wrapper_whose_ray_cluster_comes_up_and_goes(cluster):
    wrapper = codeflare.wrapper("wrapped", codeflare.item(ray.ray_cluster(), codeflare.needing(2)))
    wrapper["metadata"]["namespace"] = cluster.namespace
    cluster.create(eno.synthesizer("wrapping", eno.prints(wrapper)))
    cluster.create(eno.composition("platform", "wrapping"))

    eventually(lambda: cluster.get(RayCluster, ray.C)["status"]["state"] == "ready", 120)
    eventually(lambda: cluster.get(AppWrapper, "wrapped")["status"]["running"] == 2)
    eventually(lambda: cluster.get(Composition, "platform")["status"]["currentSynthesis"]["ready"])

    cluster.delete(Composition, "platform")
    eventually(lambda: not any(map(cluster.list, (Composition, AppWrapper, RayCluster, Pod))), 120)


def test_a_clustered_flyte_task_runs_on_our_jobsets(world, cluster):
    script_pods(cluster, run_seconds="1")
    action = Driver(cluster, world.store, flyte.action(flyte.clustered(2), base=world.store.top))
    action.await_success()
    assert cluster.get(JobSet, "r1-a0-0")["status"]["terminalState"] == "Completed"
    assert world.events.phases()[-1] == "SUCCEEDED"
