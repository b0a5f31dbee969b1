"""RayServices from end to end."""

from datetime import datetime

import pytest

from tests.ray.driver import HOLD, RELEASE, label, name_of, uids
from tests.ray.fake import APPLICATIONS
from tests.ray.gateways import incremental_service, strategy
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


def sizes(ray):
    found = workers_of(ray.get()["spec"])
    return found["replicas"], found["minReplicas"], found["maxReplicas"]


@pytest.mark.parametrize("upgrades", ["NewCluster", "None"])
def test_an_edit_of_a_size_reaches_the_cluster_and_reverts_nothing(run, cluster, upgrades):
    service = run(ray_service(upgradeStrategy={"type": upgrades}))
    ray = service.await_ready()
    if upgrades == "None":
        service.edit(new_image)
    service.resize(replicas=2)
    ray.await_ready(2)
    ray.scale(3)
    service.resize(maxReplicas=4)
    eventually(lambda: sizes(ray) == (3, 1, 4))
    await_polls(ray)
    assert (sizes(ray), cluster.names(RayCluster)) == ((3, 1, 4), [ray.name])


def test_during_an_upgrade_only_the_new_cluster_is_resized(run):
    service = run(ray_service())
    old = service.await_ready()
    run.new_dashboards(new_application_status="DEPLOYING")
    service.edit(new_image)
    service.pending.await_ready(1)
    service.resize(replicas=2)
    service.pending.await_ready(2)
    assert sizes(old) == (1, 1, 5)


def test_a_size_that_is_refused_for_a_while_arrives_later_and_the_service_goes_on(run, fleet):
    service = run(ray_service())
    ray = service.await_ready()
    await_polls(ray)
    fleet.proxy.fault = lambda r: 422 if r.is_write and f"/{ray.name}?" in r.path else None
    try:
        service.resize(replicas=2)
        service.await_event("FailedToUpdateRayCluster")
        service.patch(excludeHeadPodFromServeSvc=True)
        eventually(lambda: service.status["numServeEndpoints"] == 1)
    finally:
        fleet.proxy.fault = lambda request: None
    ray.await_ready(2)


UNSERVED = {
    "invalid": {"upgradeStrategy": {"type": "Other"}},
    "another's": {"managedBy": "kueue.x-k8s.io/multikueue"},
}


@pytest.mark.parametrize("edit", UNSERVED)
def test_an_edit_stops_neither_a_suspension_nor_the_timeout(run, cluster, edit):
    running = run(ray_service())
    running.await_ready()
    run.new_dashboards(new_application_status="DEPLOYING")
    slow = run(ray_service("slow", rayClusterDeletionDelaySeconds=0))
    slow.pending.await_ready()
    for each in (running, slow):
        each.patch(**UNSERVED[edit])
        each.settle()
    running.patch(suspend=True)
    slow.annotate("ray.io/initializing-timeout", "8s")
    running.await_condition("Suspended", "True")
    slow.await_event("RayServiceInitializingTimeout")
    eventually(lambda: not cluster.list(RayCluster))
    slow.settle()
    assert slow.condition("Ready")["reason"] == "InitializingTimeout"


def test_a_suspension_that_has_begun_ends_before_the_service_resumes(run, cluster):
    service = run(ray_service())
    old = service.await_ready()
    cluster.patch(RayCluster, old.name, HOLD)
    service.patch(suspend=True)
    service.await_condition("Suspending", "True", "SuspendInProgress")
    service.patch(suspend=False)
    service.settle()
    assert (service.condition("Suspending")["status"], service.condition("Suspended")) == (
        "True",
        None,
    )
    cluster.patch(RayCluster, old.name, RELEASE)
    assert service.await_ready().name != old.name


def test_without_the_gateway_api_an_incremental_service_waits_and_no_other_asks(
    run, cluster, fleet
):
    def asked_for_gateways():
        return [r for r in fleet.proxy.requests[seen:] if "gateway.networking" in r.path]

    seen, usual = len(fleet.proxy.requests), run(ray_service())
    ray = usual.await_ready()
    assert asked_for_gateways() == []
    waiting = run(incremental_service("waits"))
    assert "serves no Gateway" in waiting.await_event("FailedToCreateGateway")["note"]
    assert "Gateway API" in waiting.await_condition("Ready", "False", "Initializing")["message"]

    usual.edit(lambda spec: (new_image(spec), spec.update(upgradeStrategy=strategy())))
    usual.patch(rayClusterConfig={"enableInTreeAutoscaling": True})
    eventually(lambda: "Gateway API" in usual.condition("UpgradeInProgress")["message"])
    await_polls(ray)
    assert (cluster.names(RayCluster), usual.condition("Ready")["status"]) == ([ray.name], "True")
    for each in (usual, waiting):
        each.patch(suspend=True)
        each.await_condition("Suspended", "True")
