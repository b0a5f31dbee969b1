"""RayServices from end to end."""

from datetime import datetime

import pytest

from tests.ray.driver import label, name_of, uids
from tests.ray.fake import APPLICATIONS
from tests.ray.manifests import SERVE_CONFIG, group, head_of, ray_service, workers_of
from trimtab import Pod, Service
from trimtab.controllers.ray import RayCluster
from trimtab.testing import eventually

pytestmark = pytest.mark.slow
NEW_CONFIG = SERVE_CONFIG + "  route_prefix: /new\n"


def configs(ray):
    return ray.dashboard.sent("PUT", APPLICATIONS)


def new_image(spec):
    head_of(spec["rayClusterConfig"])["image"] = "example.invalid/new"


def await_polls(ray):
    seen = len(ray.dashboard.calls)
    eventually(lambda: len(ray.dashboard.calls) > seen + 3)


def test_services_appear_once_the_applications_run(run, cluster):
    run.new_dashboards(new_application_status="DEPLOYING")
    service = run(ray_service())
    ray = service.pending
    eventually(lambda: service.status["pendingServiceStatus"]["applicationStatuses"]["shop"])
    assert cluster.names(Service) == [f"{ray.name}-head-svc"]
    assert service.condition("Ready")["reason"] == "Initializing"

    ray.dashboard.set_applications("RUNNING")
    assert {service.await_ready().name} == {ray.name} == service.selected()
    eventually(lambda: service.status["numServeEndpoints"] == 2)
    assert service.status["serviceStatus"] == "Running"
    assert service.status["activeServiceStatus"]["applicationStatuses"] == {
        "shop": {"status": "RUNNING", "serveDeploymentStatuses": {"Front": {"status": "HEALTHY"}}}
    }
    assert configs(ray) == [{"applications": [{"name": "shop", "import_path": "shop:app"}]}]

    service.patch(serveConfigV2=NEW_CONFIG)
    eventually(lambda: configs(ray)[1]["applications"][0]["route_prefix"] == "/new")
    await_polls(ray)
    version = service.get()["metadata"]["resourceVersion"]
    await_polls(ray)
    assert (len(configs(ray)), cluster.names(RayCluster)) == (2, [ray.name])
    assert service.get()["metadata"]["resourceVersion"] == version


def test_an_upgrade_survives_a_restart_of_every_role(run, cluster, fleet):
    def restart():
        for role in ("watch", "worker"):
            for process in fleet.processes(role):
                process.kill()
        fleet.store.redis.flushall()
        fleet.start("watch", "worker")

    service = run(ray_service(rayClusterDeletionDelaySeconds=15))
    old, address = (
        service.await_ready(),
        cluster.get(Service, "shop-serve-svc")["spec"]["clusterIP"],
    )
    run.new_dashboards(new_application_status="DEPLOYING")
    service.edit(new_image)
    new = service.pending
    service.await_condition("UpgradeInProgress", "True", "BothActivePendingClustersExist")
    eventually(lambda: service.status["pendingServiceStatus"]["applicationStatuses"])
    restart()
    await_polls(new)
    assert service.selected() == {old.name}

    new.dashboard.set_applications("RUNNING")
    service.await_condition("UpgradeInProgress", "False", "NoPendingCluster")
    assert service.selected() == {new.name} == {service.active.name}
    assert cluster.get(Service, "shop-serve-svc")["spec"]["clusterIP"] == address
    retired = eventually(lambda: old.get()["metadata"]["annotations"]["trimtab/retired-at"])
    restart()
    deleted = service.await_event("DeletedRayCluster")["eventTime"]
    assert (datetime.fromisoformat(deleted) - datetime.fromisoformat(retired)).total_seconds() >= 15
    assert (cluster.names(RayCluster), len(configs(new))) == ([new.name], 1)


def test_an_appended_group_keeps_the_cluster_and_its_autoscaled_size(run, cluster):
    service = run(ray_service(rayClusterConfig={"enableInTreeAutoscaling": True}))
    ray = service.await_ready()
    ray.scale(3)
    ray.await_ready(3)
    await_polls(ray)
    service.edit(lambda spec: spec["rayClusterConfig"]["workerGroupSpecs"].append(group("more")))
    ray.await_ready(4)
    await_polls(ray)
    assert ray.get()["metadata"]["annotations"]["ray.io/num-worker-groups"] == "2"
    assert [each["replicas"] for each in ray.get()["spec"]["workerGroupSpecs"]] == [3, 1]
    assert cluster.names(RayCluster) == [ray.name]


def test_the_head_serves_only_while_healthy_and_not_excluded(run):
    service = run(ray_service(excludeHeadPodFromServeSvc=True))
    ray = service.await_ready()
    await_polls(ray)
    assert (label(ray.head(), "serve"), service.status["numServeEndpoints"]) == ("false", 1)
    service.patch(excludeHeadPodFromServeSvc=False)
    eventually(lambda: service.status["numServeEndpoints"] == 2)
    run.heads.unhealthy_pods.add(name_of(ray.head()))
    eventually(lambda: service.status["numServeEndpoints"] == 1)


def test_an_outgoing_cluster_keeps_its_traffic_and_its_config(run):
    service = run(ray_service())
    old = service.await_ready()
    run.new_dashboards(_deploy=lambda config: (200, b""))
    service.edit(lambda spec: (new_image(spec), spec.update(serveConfigV2=NEW_CONFIG)))
    new = service.pending
    eventually(lambda: len(configs(new)) > 2)
    assert configs(new)[0]["applications"][0]["route_prefix"] == "/new"
    assert (service.selected(), len(configs(old))) == ({old.name}, 1)
    assert service.condition("Ready")["status"] == "True"


def test_traffic_moves_only_to_a_cluster_that_has_a_pod_to_take_it(run, cluster):
    service = run(ray_service(excludeHeadPodFromServeSvc=True))
    old = service.await_ready()
    no_workers = {"replicas": 0, "minReplicas": 0}
    service.edit(lambda s: (new_image(s), workers_of(s["rayClusterConfig"]).update(no_workers)))
    new = service.pending
    eventually(lambda: service.status["pendingServiceStatus"]["applicationStatuses"])
    await_polls(new)
    assert service.selected() == {old.name}
    new.scale(1)
    eventually(lambda: service.selected() == {new.name})


def test_a_new_head_is_sent_the_config_and_causes_no_new_cluster(run, cluster):
    service = run(ray_service())
    ray = service.await_ready()
    head = ray.head()
    cluster.delete(Pod, name_of(head))
    ray.await_new_head(head)
    ray.dashboard.applications = {}
    eventually(lambda: len(configs(ray)) == 2)
    eventually(lambda: label(ray.head(), "serve") == "true")
    assert cluster.names(RayCluster) == [ray.name]


def test_a_cluster_that_another_operator_stamped_keeps_that_stamp(run, cluster):
    service = run(ray_service())
    ray = service.await_ready()
    eventually(lambda: ray.get()["metadata"]["annotations"]["ray.io/num-worker-groups"])
    ray.scale(2)
    before = ray.get()
    theirs = {
        "ray.io/kuberay-version": "v1.5.0",
        "ray.io/hash-without-replicas-and-workers-to-delete": "X",
    }
    cluster.patch(RayCluster, ray.name, {"metadata": {"annotations": theirs}})
    eventually(lambda: ray.get()["metadata"]["annotations"]["trimtab/spec-hash-2"])
    await_polls(ray)
    assert (uids(cluster.list(RayCluster)), ray.get()["spec"]) == (uids([before]), before["spec"])
    assert theirs.items() <= ray.get()["metadata"]["annotations"].items()

    service.edit(new_image)
    pending = service.pending
    assert eventually(pending.get)["spec"] != before["spec"]


def test_a_bad_serve_config_is_reported_and_the_old_one_goes_on_serving(run):
    service = run(ray_service())
    ray = service.await_ready()
    service.patch(serveConfigV2="applications: [")
    note = service.await_event("FailedToUpdateServeApplications")["note"]
    assert note.startswith("spec.serveConfigV2: is not valid YAML")
    assert (service.condition("Ready")["status"], len(configs(ray))) == ("True", 1)


def test_an_invalid_service_says_why_and_starts_once_mended(run, cluster):
    service = run(ray_service(rayClusterConfig={"upgradeStrategy": {"type": "Recreate"}}))
    refusal = service.await_condition("Ready", "False", "ValidationFailed")
    assert "rayClusterConfig.upgradeStrategy" in refusal["message"]
    service.await_event("InvalidRayServiceSpec")
    assert cluster.list(RayCluster) == []
    service.patch(rayClusterConfig={"upgradeStrategy": None})
    service.await_ready()


def test_a_deleted_cluster_is_replaced(run):
    service = run(ray_service())
    old = service.await_ready()
    old.delete()
    eventually(lambda: service.selected() == {service.active.name} != {old.name})


@pytest.mark.parametrize(("propagation", "left"), [("Background", 0), ("Orphan", 1)])
def test_a_service_goes_after_its_clusters(run, cluster, propagation, left):
    service = run(ray_service())
    service.await_ready()
    service.delete(propagation)
    service.await_gone()
    assert len(cluster.list(RayCluster)) == left
