"""From KubeRay's operator to Trimtab and back, with work of every kind in flight."""

from contextlib import closing

import pytest
import yaml

from tests.plan.support import plan_of, reader
from tests.ray.driver import World
from tests.ray.fake import Heads
from tests.ray.fleets import ray_fleet
from tests.ray.manifests import needs_upstream, ray_cluster, ray_job, ray_service
from tests.support.proxy import Proxy
from tests.upstream.handover import Handover, comings_and_goings, identities, within
from tests.upstream.kuberay import HOME, POLLS, kuberay, ray_plane
from tests.upstream.ray_stories import (
    SUPPORTED,
    await_running,
    begin_upgrade,
    end_upgrade,
    finish,
    start_sample,
)
from tests.upstream.stories import all_at_once, lasting_namespace
from trimtab import Job, Pod, Service
from trimtab.controllers.ray import RayCluster
from trimtab.kube.transport import Transport

pytestmark = [pytest.mark.slow, needs_upstream, pytest.mark.timeout(1200)]

CHILDREN = Pod, Job, Service, RayCluster
AUTOSCALED = {"enableInTreeAutoscaling": True}

# Each of these leaves something in flight, and returns the function that sees it to its end.


def autoscaled_cluster(run):
    """The test edits the spec as Ray's autoscaler would."""
    ray = run(ray_cluster(**AUTOSCALED))
    ray.scale(3)
    ray.await_ready(3)

    def shrink():
        victim = ray.await_workers(3)[0]
        ray.scale(2, deleting=[victim["metadata"]["name"]])
        ray.await_workers(2, without=[victim])

    return shrink


def cluster_that_recreates(run):
    ray = run(ray_cluster(upgradeStrategy={"type": "Recreate"}))
    ray.await_ready(1)

    def edit():
        head = ray.head()
        ray.patch(rayVersion="2.53.0")
        ray.await_new_head(head)

    return edit


def autoscaled_service(run):
    service = run(ray_service(rayClusterConfig=AUTOSCALED, rayClusterDeletionDelaySeconds=3600))
    ray = service.await_ready()
    ray.scale(3)
    ray.await_ready(3)
    return lambda: end_upgrade(service, begin_upgrade(run, service))


def service_in_mid_upgrade(run):
    service = run(ray_service(rayClusterDeletionDelaySeconds=3600))
    service.await_ready()
    new = begin_upgrade(run, service)
    return lambda: end_upgrade(service, new)


def running_job(run):
    job = run(ray_job())
    await_running(job)
    return lambda: finish(job)


IN_FLIGHT = (
    autoscaled_cluster,
    cluster_that_recreates,
    autoscaled_service,
    service_in_mid_upgrade,
    running_job,
)


def plan_through(heads, plane, folder):
    account = reader(plane, lasting_namespace(plane.api), folder)
    config = folder / "plan.yaml"
    config.write_text(yaml.safe_dump({"controllers": {"ray": {"use_kubernetes_proxy": True}}}))
    with closing(Proxy(Transport(str(account)), folder)) as proxy:
        proxy.pods = heads
        plan = plan_of(proxy.kubeconfig, "--controllers", "ray", "--config", config)
        assert proxy.writes() == []
    return plan


def test_plan_take_over_and_roll_back(tmp_path):
    heads = Heads()
    with ray_plane(tmp_path) as plane, kuberay(plane, tmp_path, heads) as operator:

        def world():
            return World(None, lasting_namespace(plane.api), heads)

        def start_samples():
            started = all_at_once(lambda sample: start_sample(world(), sample), SUPPORTED)
            return {each.cluster.namespace for each in started.values()}

        def start_work():
            return list(all_at_once(lambda begin: begin(world()), IN_FLIGHT).values())

        def see_through(endings):
            all_at_once(lambda end: end(), endings)

        operator.start().await_working()
        untouched = start_samples()
        for_us, for_them = start_work(), start_work()
        before = identities(plane.api, CHILDREN)

        plan = plan_through(heads, plane, tmp_path)
        assert plan["objects"] > len(SUPPORTED)
        assert (comings_and_goings(plan), plan["errors"], plan["warnings"]) == ([], [], [])

        with ray_fleet(plane, tmp_path, settings=POLLS) as fleet:
            fleet.proxy.pods = heads
            handover = Handover(plane, operator, fleet, "ray", HOME)
            handover.await_waiting()
            handover.take_over()
            assert identities(plane.api, CHILDREN) == before

            see_through(for_us)
            untouched |= start_samples()
            for_them += start_work()
            handover.restart_operator()
            both = identities(plane.api, CHILDREN)
            handover.roll_back()
            assert identities(plane.api, CHILDREN) == both
            see_through(for_them)

            last = identities(plane.api, CHILDREN)
            assert within(untouched, before) < within(untouched, both) == within(untouched, last)
            print(f"{len(before)} children were taken over, and {len(both)} handed back.")
