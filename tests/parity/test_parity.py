"""One set of scenarios, on a Harness and on a fleet under the generated RBAC."""

import pytest

from tests.engine.test_guarantees import everything_in
from tests.parity import subjects
from tests.parity.scenarios import ESCALATIONS, PASSWORD, SCENARIOS, applied_secret
from tests.parity.sides import InFleet, InHarness
from tests.parity.subjects import COPY_TO, VAULT, Grant, Order, Spec
from tests.support.cache import the_cached
from trimtab import Limited, Namespace, Permission, Secret, kinds
from trimtab.store import cache_entries
from trimtab.testing import Cluster, Fleet, Harness

CONTROLLERS = ("secret-copier", "trials", "grants", "chores", "regions", "claims", "orders")


@pytest.fixture(scope="module")
def in_fleet(control_plane, tmp_path_factory):
    here, there = (Cluster.in_new_namespace(control_plane.api) for _ in range(2))
    here.api.apply(Namespace.kind, Namespace(metadata={"name": VAULT}).to_json(), "tests")
    side = InFleet(control_plane, here, there)
    config = {
        "installation": "parity",
        "log_format": "json",
        "webhook": {"secret": "parity-certificate"},
        "controllers": {name: side.settings(name) for name in CONTROLLERS},
    }
    folder = tmp_path_factory.mktemp("parity")
    with Fleet(control_plane, folder, load=[subjects.__file__], config=config) as side.fleet:
        side.fleet.install()
        side.fleet.use_service_accounts()
        side.fleet.start("watch", "worker", "webhook")
        side.fleet.await_serving()
        yield side


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_both_show_the_same(scenario, in_fleet, control_plane, cluster):
    in_fleet.controller = scenario.controller.name
    deployed = scenario.play(in_fleet)
    assert deployed == scenario.expected
    assert scenario.play(InHarness(control_plane, cluster, scenario.controller)) == deployed


def test_g9_no_annotation_of_a_secret_reaches_redis_or_a_log(in_fleet):
    fleet, here = in_fleet.fleet, in_fleet.here
    here.create(applied_secret("watched", note=PASSWORD, **{COPY_TO: in_fleet.there.namespace}))
    for controller in ("secret-copier", "trials"):
        fleet.await_idle(controller)
    assert in_fleet.there.exists(Secret, "watched")

    (stream,) = fleet.setup.controllers["trials"].streams_for(Secret.kind, here.namespace)
    cached = the_cached(fleet.store.redis, Secret, here.namespace, "watched")
    opened = cache_entries.opened(fleet.store.seal, stream, cached.name, cached.body).decode()
    assert ('"watched"' in opened, "annotations" in opened) == (True, False)
    for text in (everything_in(fleet.store.redis), fleet.log("watch"), fleet.log("worker")):
        assert PASSWORD not in text


@pytest.mark.parametrize("name", ESCALATIONS)
def test_the_permission_that_is_named_is_enough(name, control_plane, cluster):
    given, permission = ESCALATIONS[name]
    names = {"Permission": Permission, "Role": kinds.Role, "ClusterRole": kinds.ClusterRole}
    side = InHarness(control_plane, cluster, subjects.granting(eval(permission, names)))
    side.create(Grant, name, "grant", given)
    assert side.result(Grant, name) == "done"


def test_one_reconcile_raises_where_a_worker_would_park_the_key(cluster):
    order = Order(metadata={"name": "held-off"}, spec=Spec(do="be_held_off"))
    harness = Harness(cluster, subjects.orders)
    with pytest.raises(Limited):
        harness.reconcile(cluster.create(order))


@pytest.mark.slow
def test_settling_outlasts_a_controller_that_tries_twenty_times(control_plane, cluster):
    side = InHarness(control_plane, cluster, subjects.orders)
    side.create(Order, "stubborn", "fail_until", 20)
    assert side.result(Order, "stubborn") == 20
