"""Spellings and typos, in a fleet. `make test` runs these by way of test_basics.py."""

import pytest

from tests.ray.driver import uids
from tests.ray.manifests import head_of, ray_cluster, ray_job, ray_service, workers_of
from trimtab import ApiError, merged
from trimtab.controllers.ray import RayCluster

pytestmark = pytest.mark.slow


def with_cpu(spec, amount):
    head_of(spec)["resources"] = {"limits": {"cpu": amount}}


def test_g11_a_go_clients_spelling_replaces_no_pod_and_no_cluster(run, cluster):
    manifests = ray_cluster(upgradeStrategy={"type": "Recreate"}), ray_service()
    with_cpu(manifests[0]["spec"], 1)
    with_cpu(manifests[1]["spec"]["rayClusterConfig"], 1)
    ray, service = map(run, manifests)
    ray.await_ready(1)
    active, pods = service.await_ready(), uids(ray.pods())

    ray.edit(lambda spec: (with_cpu(spec, "1"), workers_of(spec).update(replicas=2)))
    service.edit(lambda spec: with_cpu(spec["rayClusterConfig"], "1"))
    ray.await_ready(2)
    service.settle()
    assert pods < uids(ray.pods())
    assert cluster.names(RayCluster) == sorted([ray.name, active.name])
    assert not service.status.get("pendingServiceStatus", {}).get("rayClusterName")


def test_g11_a_typo_in_a_template_is_refused_by_name(run, crds):
    if crds:
        pytest.skip("upstream's CRDs have the whole schema, so the API server is the judge")
    typo = {"headGroupSpec": {"template": {"spec": {"nodeSelecter": {"pool": "gpu"}}}}}
    misspelt = {
        "spec.headGroupSpec.template.spec.nodeSelecter": merged(ray_cluster(), {"spec": typo}),
        "spec.rayClusterSpec.headGroupSpec.template.spec.nodeSelecter": ray_job(
            rayClusterSpec=typo
        ),
        "spec.serveService.spec.prots": ray_service(serveService={"spec": {"prots": []}}),
        "spec.autoscalerOptions.resources.limit": ray_cluster(
            autoscalerOptions={"resources": {"limit": {}}}
        ),
    }
    for field, manifest in misspelt.items():
        with pytest.raises(ApiError) as refused:
            run(manifest)
        assert f"{field}: unknown field" in str(refused.value)
