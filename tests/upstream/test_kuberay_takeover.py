"""From KubeRay's operator to Trimtab and back, with work of every kind in flight."""

from contextlib import closing

import pytest
import yaml

from tests.plan.support import plan_of, reader
from tests.ray.driver import World
from tests.ray.fake import Heads
from tests.ray.fleets import ray_fleet
from tests.ray.manifests import needs_upstream
from tests.support.proxy import Proxy
from tests.upstream.handover import Handover, comings_and_goings, identities, within
from tests.upstream.kuberay import HOME, POLLS, kuberay, ray_plane
from tests.upstream.ray_setups import SETUPS
from tests.upstream.ray_stories import SAMPLES, start_sample
from tests.upstream.stories import all_at_once, lasting_namespace
from trimtab import Job, Pod, Service
from trimtab.controllers.ray import RayCluster
from trimtab.kube.transport import Transport

pytestmark = [pytest.mark.slow, needs_upstream, pytest.mark.timeout(1200)]

CHILDREN = Pod, Job, Service, RayCluster


def plan_through(heads, plane, folder, setup):
    account = reader(plane, lasting_namespace(plane.api), folder)
    config = folder / "plan.yaml"
    settings = setup.settings | {"use_kubernetes_proxy": True}
    config.write_text(yaml.safe_dump({"controllers": {"ray": settings}}))
    with closing(Proxy(Transport(str(account)), folder)) as proxy:
        proxy.pods = heads
        plan = plan_of(proxy.kubeconfig, "--controllers", "ray", "--config", config)
        assert proxy.writes() == []
    return plan


@pytest.mark.parametrize("name", [name for name, each in SETUPS.items() if each.in_flight])
def test_plan_take_over_and_roll_back(tmp_path, name):
    heads, setup = Heads(), SETUPS[name]
    children, samples = {*CHILDREN, *setup.children}, [] if setup.settings else SAMPLES
    with ray_plane(tmp_path, setup) as plane, kuberay(plane, tmp_path, heads, setup) as operator:

        def world():
            return World(None, lasting_namespace(plane.api), heads)

        def start_samples():
            started = all_at_once(lambda sample: start_sample(world(), sample), samples)
            return {each.cluster.namespace for each in started.values()}

        def start_work():
            return list(all_at_once(lambda begin: begin(world()), setup.in_flight).values())

        def see_through(endings):
            all_at_once(lambda end: end(), endings)

        operator.start().await_working()
        untouched = start_samples()
        for_us, for_them = start_work(), start_work()
        before = identities(plane.api, children)

        plan = plan_through(heads, plane, tmp_path, setup)
        assert plan["objects"] > len(samples)
        assert (comings_and_goings(plan), plan["errors"], plan["warnings"]) == ([], [], [])

        with ray_fleet(plane, tmp_path, settings=POLLS | setup.settings) as fleet:
            fleet.proxy.pods = heads
            handover = Handover(plane, operator, fleet, "ray", HOME)
            handover.await_waiting()
            handover.take_over()
            assert identities(plane.api, children) == before

            see_through(for_us)
            untouched |= start_samples()
            for_them += start_work()
            handover.restart_operator()
            both = identities(plane.api, children)
            handover.roll_back()
            assert identities(plane.api, children) == both
            see_through(for_them)

            last = identities(plane.api, children)
            assert within(untouched, before) <= within(untouched, both) == within(untouched, last)
            print(f"{len(before)} children were taken over, and {len(both)} handed back.")
