"""A RayService's suspension, timeout and incremental upgrade, under each operator."""

from tests.ray.driver import HOLD, RELEASE
from tests.ray.gateways import GatewayDriver, incremental_service
from tests.ray.manifests import annotated, ray_service
from tests.upstream.differences import ABSENT, Deliberate
from trimtab import Pod, Service
from trimtab.controllers.ray import RayCluster
from trimtab.controllers.ray.service.kinds import Gateway, HTTPRoute
from trimtab.testing import eventually

CHILDREN = Gateway, HTTPRoute
TIMEOUT = "ray.io/initializing-timeout"


def await_nothing_left(run, kinds=(RayCluster, Pod, Service, Gateway, HTTPRoute)):
    eventually(lambda: not any(map(run.cluster.list, kinds)))


def await_one_cluster(run):
    eventually(lambda: (len(run.cluster.list(Pod)), len(run.cluster.list(Service))) == (2, 3))


def suspend(run, service):
    service.patch(suspend=True)
    service.await_condition("Suspended", "True", "SuspendComplete")
    await_nothing_left(run)


def resume(service):
    service.patch(suspend=False)
    service.await_condition("Suspended", "False", "RayServiceResumed")
    service.await_ready().await_ready()


def start_slowly(run):
    run.new_dashboards(new_application_status="DEPLOYING")
    service = run(annotated(ray_service(rayClusterDeletionDelaySeconds=0), {TIMEOUT: "1h"}))
    service.pending.await_ready()
    eventually(lambda: service.status["pendingServiceStatus"]["applicationStatuses"])
    return service


def time_out(run, service):
    service.annotate(TIMEOUT, "1")
    service.await_condition("Ready", "False", "InitializingTimeout")
    await_nothing_left(run)


def suspended_service(run):
    service = run(ray_service())
    service.await_ready().await_ready()
    suspend(run, service)
    yield "suspended"
    resume(service)
    yield "resumed"


def service_that_starts_suspended(run):
    run(ray_service(suspend=True)).await_condition("Suspended", "True")
    yield "suspended"


def service_that_times_out(run):
    service = start_slowly(run)
    time_out(run, service)
    yield "timed out"
    run.new_dashboards()
    suspend(run, service)
    service.annotate(TIMEOUT, "1h")
    resume(service)
    yield "resumed"


def invalid_services(run):
    manifests = (
        annotated(ray_service("timeout"), {TIMEOUT: "soon"}),
        incremental_service("steps", {"stepSizePercent": 60}),
        incremental_service("interval", {"intervalSeconds": 0}),
        incremental_service("fixed", rayClusterConfig={"enableInTreeAutoscaling": False}),
    )
    for each in manifests:
        run(each).await_condition("Ready", "False", "ValidationFailed")
    yield "refused"


def incremental_upgrade(run):
    service = GatewayDriver.start(run)
    yield "running"
    service.set_image("-next")
    service.pending.await_ready()
    service.await_shares((100, 100), (0, 0))
    yield "upgrading before the gateway is ready"
    service.accept()
    service.await_shares((100, 100), (50, 0))
    yield "upgrading with capacity"
    service.skip_interval()
    service.await_shares((100, 75), (50, 25))
    yield "upgrading by one step"
    service.skip_interval()
    service.await_shares((50, 50), (100, 50))
    yield "upgrading by half"
    service.finish("pending")
    await_one_cluster(run)
    yield "upgraded"


def incremental_rollback(run):
    service = GatewayDriver.start(run)
    service.reach_halfway()
    service.turn_back()
    yield "rolling back"
    service.finish("active")
    await_one_cluster(run)
    yield "rolled back"


def suspension_in_mid_upgrade(run):
    service = GatewayDriver.start(run)
    service.reach_halfway()
    suspend(run, service)
    yield "suspended"
    resume(service)
    service.await_shares((100, 100))
    yield "resumed"


def service_without_gates(run):
    service = run(ray_service())
    service.await_ready().await_ready()
    yield "running"
    service.patch(suspend=True)
    service.await_condition("Suspended", "True", "SuspendComplete")
    await_nothing_left(run, (RayCluster, Pod, Service))
    yield "suspended"


WITH_GATES_OFF = {service_without_gates.__name__: service_without_gates}
STORIES = {
    story.__name__: story
    for story in (
        suspended_service,
        service_that_starts_suspended,
        service_that_times_out,
        invalid_services,
        incremental_upgrade,
        incremental_rollback,
        suspension_in_mid_upgrade,
    )
}

# Each of these leaves something in flight, and returns the function that sees it to its end.


def service_in_suspension(run):
    service = run(ray_service())
    service.await_ready()
    suspend(run, service)
    return lambda: resume(service)


def service_in_mid_suspension(run):
    service = run(ray_service())
    ray = service.await_ready()
    ray.await_ready()
    run.cluster.patch(RayCluster, ray.name, HOLD)
    service.patch(suspend=True)
    service.await_condition("Suspending", "True", "SuspendInProgress")

    def end():
        run.cluster.patch(RayCluster, ray.name, RELEASE)
        service.await_condition("Suspended", "True", "SuspendComplete")
        await_nothing_left(run)

    return end


def service_before_its_timeout(run):
    service = start_slowly(run)
    return lambda: time_out(run, service)


def service_in_mid_incremental_upgrade(run):
    service = GatewayDriver.start(run)
    service.reach_halfway()

    def end():
        service.await_shares((50, 50), (100, 50))
        service.finish("pending")

    return end


def service_in_mid_rollback(run):
    service = GatewayDriver.start(run)
    service.reach_halfway()
    service.turn_back()

    def end():
        service.await_shares((100, 50), (50, 50))
        service.finish("active")

    return end


IN_FLIGHT = (
    service_in_suspension,
    service_in_mid_suspension,
    service_before_its_timeout,
    service_in_mid_incremental_upgrade,
    service_in_mid_rollback,
)

DELIBERATE = [
    Deliberate(
        "A pending cluster has no `ray.io/num-worker-groups`",
        r"(upgrading .*<pending>|rolling back\..*<active>)\..*\.ray\.io/num-worker-groups",
        lambda theirs, ours: ours == ABSENT,
    ),
    Deliberate(
        "A service that has timed out drops `rayClusterStatus`",
        r"timed out\.RayService/.*\.status\.pendingServiceStatus\.rayClusterStatus",
        lambda theirs, ours: ours == ABSENT,
    ),
]
