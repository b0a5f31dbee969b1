"""RayServices that upgrade through a Gateway, from end to end."""

import pytest

from tests.ray.driver import name_of
from tests.ray.fake import APPLICATIONS
from tests.ray.fleets import ray_fleet
from tests.ray.gateways import GatewayDriver, gateway_crds, incremental_service, strategy
from tests.ray.manifests import SERVE_CONFIG, head_of, ray_service, workers_of
from tests.support.tenants import grant, tenant
from tests.upstream.ray_service_stories import IN_FLIGHT, STORIES
from trimtab import ApiError, Pod, Service
from trimtab.controllers.ray import RayCluster, RayService
from trimtab.controllers.ray.service.kinds import Gateway, HTTPRoute
from trimtab.testing import eventually

pytestmark = pytest.mark.slow
NEW_CONFIG = SERVE_CONFIG + "  route_prefix: /new\n"


@pytest.fixture(scope="module")
def fleet(control_plane, tmp_path_factory):
    with ray_fleet(control_plane, tmp_path_factory.mktemp("fleet"), gateway_crds()) as fleet:
        yield fleet


@pytest.mark.parametrize("story", STORIES)
def test_a_story_that_is_compared_with_kuberay_holds_without_it(run, story):
    assert list(STORIES[story](run))


@pytest.mark.parametrize("begin", IN_FLIGHT)
def test_what_is_in_flight_ends(run, begin):
    begin(run)()


def sent(ray):
    configs = ray.dashboard.sent("PUT", APPLICATIONS)
    return [(c["applications"][0].get("route_prefix"), c.get("target_capacity")) for c in configs]


def await_polls(ray):
    seen = len(ray.dashboard.sent("GET", f"{APPLICATIONS}?api_type=declarative"))
    eventually(lambda: len(ray.dashboard.calls) > seen + len(sent(ray)) + 5)


def test_an_upgrade_runs_by_the_clock_and_each_cluster_keeps_its_own_config(run):
    service = GatewayDriver.start(run, incremental_service(options={"intervalSeconds": 1}))
    old = service.active
    service.accept()
    service.set_image("-next", serveConfigV2=NEW_CONFIG)
    service.await_alone(new := service.pending)
    assert sent(old) == [(None, 100), (None, 50), (None, 0)]
    assert sent(new) == [("/new", 0), ("/new", 50), ("/new", 100)]
    head = run.cluster.get(Service, "shop-head-svc")
    assert head["spec"]["selector"]["ray.io/cluster"] == new.name


def test_a_service_at_rest_writes_nothing_and_repairs_its_route(run, cluster, fleet):
    service = GatewayDriver.start(run)
    old, new = service.reach_halfway()
    await_polls(new)
    seen = len(fleet.proxy.writes())
    await_polls(new)
    assert [r for r in fleet.proxy.writes()[seen:] if f"/{cluster.namespace}/" in r.path] == []

    cluster.patch(HTTPRoute, "shop-httproute", {"spec": {"hostnames": ["example.invalid"]}})
    eventually(lambda: "hostnames" not in cluster.get(HTTPRoute, "shop-httproute")["spec"])
    cluster.delete(HTTPRoute, "shop-httproute")
    eventually(lambda: service.weights() == {old.name: 50, new.name: 50})


def test_no_traffic_moves_until_the_new_cluster_runs_and_has_a_pod_for_it(run):
    def is_held():
        await_polls(new)
        message = service.condition("UpgradeInProgress")["message"]
        return service.weights()[new.name] == 0 and f"ready on {new.name}" in message

    service = GatewayDriver.start(run, incremental_service(excludeHeadPodFromServeSvc=True))
    service.accept()
    run.new_dashboards(new_application_status="DEPLOYING")
    service.set_image("-next")
    service.await_shares((100, 100), (50, 0))
    (new := service.pending).await_ready(1)
    service.skip_interval()
    assert is_held()
    service.resize(minReplicas=0)
    eventually(lambda: workers_of(new.get()["spec"])["minReplicas"] == 0)
    new.scale(0, deleting=map(name_of, new.pods("worker")))
    new.await_workers(0)
    await_polls(new)
    new.dashboard.set_applications("RUNNING")
    assert is_held()
    new.scale(1)
    service.await_shares((100, 75), (50, 25))


def test_a_step_whose_status_was_never_written_is_neither_repeated_nor_built_on(run, fleet):
    service = GatewayDriver.start(run)
    old, new = service.reach_halfway()
    mine = f"/{run.cluster.namespace}/rayservices/shop/status"
    fleet.proxy.fault = lambda request: 409 if mine in request.path else None
    try:
        service.skip_interval()
        eventually(lambda: service.weights()[new.name] == 75)
        await_polls(new)
        assert service.weights() == {old.name: 25, new.name: 75}
    finally:
        fleet.proxy.fault = lambda request: None
    service.await_shares((50, 25), (100, 75))


def test_a_cluster_that_loses_its_capacity_gets_it_back(run):
    service = GatewayDriver.start(run)
    old, new = service.reach_halfway(serveConfigV2=NEW_CONFIG)
    old.dashboard.config["target_capacity"] = 10
    eventually(lambda: sent(old)[2:] == [(None, 50)])
    new.dashboard.applications = {}
    eventually(lambda: sent(new)[3:] == [("/new", 100)])


def test_a_third_spec_turns_back_first_and_is_never_sent_to_the_old_cluster(run):
    service = GatewayDriver.start(run)
    old, second = service.reach_halfway()
    second.dashboard.failure = lambda: (500, b"broken")
    service.set_image("-third", serveConfigV2=NEW_CONFIG)
    service.await_condition("RollbackInProgress", "True")
    for weight in (75, 100):
        service.skip_interval("active")
        eventually(lambda weight=weight: service.weights()[old.name] == weight)
        await_polls(old)
    service.await_shares((100, 100), (50, 0))
    assert head_of(service.pending.get()["spec"])["image"].endswith("-third")
    assert {prefix for prefix, _ in sent(old)} == {None}


def test_a_rollback_can_be_taken_back_and_brings_the_sizes_with_it(run):
    def most(ray):
        return workers_of(ray.get()["spec"])["maxReplicas"]

    service = GatewayDriver.start(run)
    old, new = service.reach_halfway()
    service.resize(maxReplicas=7)
    eventually(lambda: (most(old), most(new)) == (5, 7))
    service.turn_back()
    assert most(old) == 7
    service.set_image("-next")
    service.await_shares((50, 50), (100, 50))
    service.finish("pending")


def test_if_the_new_cluster_is_deleted_the_old_one_takes_all_and_the_upgrade_starts_again(run):
    service = GatewayDriver.start(run)
    old, new = service.reach_halfway()
    new.delete()
    service.await_shares((100, 100), (50, 0))
    assert service.active.name == old.name
    assert service.pending.name != new.name


def test_if_the_old_cluster_is_deleted_the_new_one_takes_all(run):
    service = GatewayDriver.start(run)
    old, new = service.reach_halfway()
    old.delete()
    service.await_event("RollbackImpossible")
    service.await_alone(new)


def test_a_cluster_behind_a_service_from_an_earlier_strategy_keeps_its_capacity(run):
    usual = ray_service(rayClusterConfig={"enableInTreeAutoscaling": True})
    service = GatewayDriver(run, run(usual).name)
    old = service.await_ready()
    service.patch(upgradeStrategy=strategy(intervalSeconds=1), rayClusterDeletionDelaySeconds=0)
    eventually(service.weights)
    service.accept()
    service.set_image("-next")
    service.await_alone(new := service.pending)
    assert (service.selected(), sent(old)) == ({new.name}, [(None, None)])


def test_under_another_strategy_an_upgrade_ends_at_once_and_the_route_still_leads_there(
    run, cluster
):
    service = GatewayDriver.start(run)
    service.accept()
    service.set_image("-next")
    service.await_shares((100, 100), (50, 0))
    service.skip_interval()
    service.await_shares((100, 75), (50, 25))
    new = service.pending
    service.patch(upgradeStrategy={"type": "NewCluster"})
    eventually(lambda: cluster.names(RayCluster) == [new.name])
    assert (service.weights(), service.selected()) == ({"shop": 100}, {new.name})
    assert sent(new)[-1] == (None, None)
    assert "trafficRoutedPercent" not in service.status["activeServiceStatus"]
    service.patch(suspend=True)
    service.await_condition("Suspended", "True")
    assert cluster.list(Gateway) == cluster.list(HTTPRoute) == []


def test_g10_only_who_may_create_a_gateway_and_a_route_gets_them(run, control_plane, cluster):
    user = tenant(control_plane, cluster.namespace, RayService)
    for kind in (Pod, RayCluster):
        grant(control_plane, user.account, cluster.namespace, kind, "get", "list", "watch", "patch")
    for kind in (Gateway, HTTPRoute):
        with pytest.raises(ApiError, match=f"needs the right to create {kind.kind.plural}"):
            user.create(incremental_service())
        grant(control_plane, user.account, cluster.namespace, kind, "create")
    user.create(incremental_service())
    GatewayDriver(run, "shop").await_shares((100, 100))


@pytest.mark.parametrize("kind", [Gateway, HTTPRoute])
def test_g10_anothers_gateway_or_route_is_neither_changed_nor_deleted(run, cluster, kind):
    name = f"shop-{kind.kind.name.lower()}"
    theirs = cluster.create(kind(metadata={"name": name}, spec={"their": "own"}))
    service = run(incremental_service())
    assert "does not belong to" in service.await_condition("Ready", "False")["message"]
    service.settle()
    assert cluster.list(RayCluster) == []
    service.patch(suspend=True)
    service.await_condition("Suspended", "True")
    assert cluster.get(kind, name) == theirs


def test_g10_no_traffic_goes_to_anothers_service(run, cluster, fleet):
    service = GatewayDriver.start(run)
    service.accept()
    fleet.proxy.fault = lambda r: 409 if r.method == "POST" and "/rayclusters" in r.path else None
    try:
        service.set_image("-next")
        new = service.pending
        theirs = {"selector": {"app": "listener"}, "ports": [{"port": 8000}]}
        cluster.create(Service(metadata={"name": f"{new.name}-serve-svc"}, spec=theirs))
    finally:
        fleet.proxy.fault = lambda request: None
    assert "does not belong to" in service.await_event("FailedToCreateService")["note"]
    await_polls(new)
    assert list(service.weights()) == [service.active.name]
