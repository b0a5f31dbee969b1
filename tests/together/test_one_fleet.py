import pytest

from tests.codeflare import manifests as codeflare
from tests.eno import manifests as eno
from tests.flyte import manifests as flyte
from tests.flyte.driver import Driver
from tests.jobset.driver import script_pods
from tests.ray import manifests as ray
from tests.support.tenants import grant, tenant
from trimtab import Pod, Secret, merged, relayed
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


def test_g10_a_wrapped_object_is_judged_by_the_rights_of_the_wrappers_author(world, cluster):
    user = tenant(world.plane, cluster.namespace, AppWrapper, Composition)
    cluster.create(eno.synthesizer("reading", eno.prints(), refs=[eno.ref("in", "Secret")]))
    cluster.create(Secret(metadata={"name": "own"}))
    grant(world.plane, user.account, cluster.namespace, Secret, "get")
    for name, namespace in (("own", cluster.namespace), ("trimtab-seal", "trimtab-system")):
        bindings = [{"key": "in", "resource": {"name": name, "namespace": namespace}}]
        wrapped = eno.composition(name, "reading", bindings=bindings)
        user.create(codeflare.wrapper(name, codeflare.item(wrapped)))

    eventually(lambda: cluster.get(Composition, "own")["status"]["currentSynthesis"]["ready"])
    refusal = "tenant may not get Secret trimtab-system/trimtab-seal"
    eventually(lambda: refusal in str(cluster.get(AppWrapper, "trimtab-seal")["status"]))

    theirs = cluster.create(codeflare.reserving("theirs", 1))["metadata"]
    owner = {"apiVersion": AppWrapper.kind.api_version, "kind": "AppWrapper", "name": "theirs"}
    owners = [owner | {"uid": theirs["uid"], "controller": True}]
    user.create(relayed(merged(wrapped, {"metadata": {"ownerReferences": owners}})))
    eventually(lambda: cluster.events("AwaitingApproval"))
