"""A RayService's timeout, its sizes, and the steps and direction of an incremental upgrade."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ray.building import DEFAULTS, NOW, ago, stored
from tests.ray.gateways import incremental_service
from tests.ray.manifests import annotated, group, ray_service
from trimtab import merged
from trimtab.controllers.ray import RayCluster
from trimtab.controllers.ray.models.service import UpgradeOptions
from trimtab.controllers.ray.service import gateway, rollback, sizes, timeout, upgrade
from trimtab.controllers.ray.service.kinds import Gateway, HTTPRoute
from trimtab.controllers.ray.service.status import Observed, is_news, rejected, status_of
from trimtab.controllers.ray.service.traffic import (
    Done,
    Scale,
    Shift,
    Side,
    Wait,
    next_step,
    split,
)
from trimtab.controllers.ray.service.validation import rejection_of
from trimtab.controllers.ray.settings import RaySettings

TIMEOUT, COUNT = "ray.io/initializing-timeout", "ray.io/num-worker-groups"


def said(type, status, reason, seconds_ago=0):
    when = {"lastTransitionTime": ago(seconds_ago), "message": ""}
    return {"type": type, "status": status, "reason": reason} | when


def starting(allowed="60", seconds_ago=50):
    status = {
        "conditions": [
            said(each, "False", "Initializing", seconds_ago)
            for each in ("Ready", "UpgradeInProgress")
        ],
        "pendingServiceStatus": {"rayClusterName": "b"},
    }
    return stored(annotated(ray_service(), {TIMEOUT: allowed}), status=status)


def with_status(service, status):
    return type(service).from_json(service.to_json() | {"status": status.to_json()})


def mended(service, endpoints=0):
    seen = Observed(upgrade.Plan(pending_name="b"))
    return with_status(service, status_of(service, seen, endpoints, NOW))


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("+90", 90), ("1h30m", 5400), ("1.5s", 1.5), ("", None)]
)
def test_a_timeout_is_seconds_or_a_duration(text, seconds):
    service = starting(text)
    assert (timeout.allowed_seconds(service), rejection_of(service, DEFAULTS)) == (seconds, None)


@pytest.mark.parametrize(
    "text", ["0", "0s", "-5m", "1.5", "1d", "1h30", " 5m", "\u0665", "9" * 400]
)
def test_another_timeout_is_invalid_metadata(text):
    found = rejection_of(starting(text), DEFAULTS)
    assert (found.reason, TIMEOUT in str(found)) == ("InvalidRayServiceMetadata", True)
    assert timeout.seconds_left(starting(text), NOW) is None


def test_an_invalid_edit_neither_stops_nor_resets_the_clock():
    refused = with_status(starting(), rejected(starting(), "no", NOW))
    assert [timeout.seconds_left(s, NOW) for s in (starting(), refused, mended(refused))] == [
        10
    ] * 3


def test_the_time_before_a_service_was_valid_does_not_count():
    status = {"conditions": [said("Ready", "False", "ValidationFailed", 900)]}
    refused = stored(annotated(ray_service(), {TIMEOUT: "60"}), status=status)
    assert timeout.seconds_left(refused, NOW) is None
    assert timeout.seconds_left(mended(refused), NOW) == 60


def test_a_service_that_has_served_never_times_out():
    conditions = (
        said("Ready", "True", "Any"),
        said("UpgradeInProgress", "False", "NoPendingCluster"),
    )
    status = {"conditions": list(conditions), "activeServiceStatus": {"rayClusterName": "a"}}
    served = stored(annotated(ray_service(), {TIMEOUT: "1"}), status=status)
    refused = with_status(served, rejected(served, "no", NOW))
    later = NOW + timedelta(hours=1)
    for each in (served, mended(served), refused, mended(refused)):
        assert timeout.seconds_left(each, later) is None


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"maxSurgePercent": 101}, "maxSurgePercent"),
        ({"maxSurgePercent": 20}, "stepSizePercent: cannot be more"),
        ({"stepSizePercent": -1}, "stepSizePercent"),
        ({"stepSizePercent": "5"}, "stepSizePercent"),
        ({"stepSizePercent": None}, "stepSizePercent: is required"),
        ({"intervalSeconds": 0}, "intervalSeconds"),
        ({"intervalSeconds": None}, "intervalSeconds: is required"),
        ({"gatewayClassName": ""}, "gatewayClassName: is required"),
        ({"gatewayClassName": {"any": [1]}}, "gatewayClassName"),
        ({"maxSurge": 5}, "maxSurge: is not a known field"),
    ],
)
def test_a_bad_option_is_named(options, field):
    found = rejection_of(stored(incremental_service(options=options)), DEFAULTS)
    assert found.reason == "InvalidRayServiceSpec"
    assert f"spec.upgradeStrategy.clusterUpgradeOptions.{field}" in str(found)


def test_options_are_checked_only_for_the_strategy_that_has_them():
    nonsense = {"type": "NewCluster", "clusterUpgradeOptions": {"stepSizePercent": []}}
    assert rejection_of(stored(ray_service(upgradeStrategy=nonsense)), DEFAULTS) is None


def test_an_incremental_upgrade_needs_its_gate_and_the_autoscaler():
    service = stored(incremental_service())
    off = RaySettings(feature_gates={"RayServiceIncrementalUpgrade": False})
    assert rejection_of(service, DEFAULTS) is None
    assert "needs the feature gate RayServiceIncrementalUpgrade" in str(rejection_of(service, off))
    fixed = stored(incremental_service(rayClusterConfig={"enableInTreeAutoscaling": None}))
    assert "enableInTreeAutoscaling" in str(rejection_of(fixed, DEFAULTS))


def sized(replicas, least, most):
    return {"workerGroupSpecs": [group(replicas=replicas, minReplicas=least, maxReplicas=most)]}


def resized(has, asked, marks=None, *, news=True):
    """The sizes of a cluster that was made for (1, 1, 5), once it is at rest."""
    made = upgrade.new_cluster(stored(ray_service()), "a").to_json()
    body = merged(made, {"spec": sized(*has), "metadata": {"annotations": marks or {}}})
    service = stored(ray_service(rayClusterConfig=sized(*asked)))
    edit = sizes.edit(service, RayCluster.from_json(body), is_news=news)
    cluster = RayCluster.from_json(merged(body, edit or {}))
    assert sizes.edit(service, cluster, is_news=True) is None
    (only,) = cluster.spec.worker_group_specs
    return only.replicas, only.min_replicas, only.max_replicas


@pytest.mark.parametrize(
    ("has", "asked", "gets"),
    [
        ((4, 2, 9), (1, 1, 5), (4, 2, 9)),
        ((4, 2, 9), (3, 1, 5), (3, 2, 9)),
        ((4, 2, 9), (1, 1, 7), (4, 2, 7)),
        ((4, 2, 9), (1, 0, 5), (4, 0, 9)),
        ((1, 1, 2), (1, 3, 5), (1, 3, 5)),
        ((4, 4, 9), (1, 1, 3), (4, 1, 3)),
    ],
)
def test_only_the_edited_size_reaches_the_cluster_and_its_bounds_stay_in_order(has, asked, gets):
    assert resized(has, asked) == gets


@pytest.mark.parametrize("record", [None, "", "[]", '{"workergroup":[1]}', "[" * 100_000])
def test_a_cluster_with_no_record_of_sizes_is_not_resized(record):
    assert resized((4, 2, 9), (3, 3, 3), {"trimtab/sizes": record}) == (4, 2, 9)


def test_an_edit_that_another_operator_has_passed_over_resizes_nothing():
    def seen_at(generation):
        status = {"observedGeneration": generation}
        return is_news(stored(ray_service(), metadata={"generation": 3}, status=status))

    assert resized((4, 2, 9), (3, 3, 3), news=seen_at(3)) == (4, 2, 9)
    assert resized((4, 2, 9), (3, 3, 3), news=seen_at(2)) == (3, 3, 3)


def options(surge=50, step=25):
    return UpgradeOptions(max_surge_percent=surge, step_size_percent=step, interval_seconds=30)


def after(step, gaining, losing):
    if isinstance(step, Shift):
        return gaining._replace(weight=step.weight), losing._replace(weight=100 - step.weight)
    sides = gaining, losing
    return [s._replace(capacity=step.capacity) if s.name == step.cluster else s for s in sides]


def test_capacity_comes_first_then_traffic_and_then_the_old_cluster_shrinks():
    new, old, steps = Side("new", 0, 0), Side("old", 100, 100), []
    while not isinstance(step := next_step(new, old, options(60, 40), NOW), Done):
        steps.append(tuple(step))
        new, old = after(step, new, old)
    assert steps == [("new", 60), (40,), (60,), ("old", 40), ("new", 100), (100,), ("old", 0)]


_OPTIONS = st.tuples(st.integers(1, 100), st.integers(1, 100)).map(lambda p: (max(p), min(p)))


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.tuples(_OPTIONS, st.integers(0, 12)), max_size=5), _OPTIONS)
def test_through_any_turns_and_edits_each_cluster_has_the_capacity_for_its_traffic(turns, last):
    losing, gaining, surge = Side("new", 0, 0), Side("old", 100, 100), 0
    for chosen, steps in (*turns, (last, 400)):
        gaining, losing, surge = losing, gaining, max(surge, chosen[0])
        for _ in range(steps):
            if isinstance(step := next_step(gaining, losing, options(*chosen), NOW), Done):
                break
            gaining, losing = after(step, gaining, losing)
            assert all(each.weight <= each.capacity <= 100 for each in (gaining, losing))
            assert gaining.capacity + losing.capacity <= 100 + surge
    assert (gaining[1:3], losing[1:3]) == ((100, 100), (0, 0))


@pytest.mark.parametrize(
    ("new", "old", "step"),
    [
        ({"moved_at": NOW - timedelta(seconds=29)}, {}, Wait),
        ({"moved_at": NOW - timedelta(seconds=30)}, {}, Shift),
        ({"is_ready": False}, {}, Wait),
        ({"capacity": 25, "is_ready": False}, {}, Wait),
        ({"capacity": 25}, {"can_scale": False}, Wait),
        ({"capacity": 25}, {"can_scale": False, "shrinks": False}, Scale),
        ({"capacity": 100, "weight": 100}, {"weight": 0, "can_scale": False}, Done),
    ],
)
def test_what_a_step_waits_for(new, old, step):
    sides = Side("new", 50, 25)._replace(**new), Side("old", 100, 75)._replace(**old)
    assert type(next_step(*sides, options(), NOW)) is step
    assert next_step(*sides, options(), NOW, hold="not now") == Wait("not now")


@pytest.mark.parametrize(
    ("routed", "share"),
    [({"a": 60, "b": 40}, 40), ({"a": 100}, 0), ({"a": 1, "b": 1}, 25), ({}, 25)],
)
def test_the_route_tells_the_weights_unless_it_makes_no_sense(routed, share):
    assert split("a", "b", routed, 25) == {"a": 100 - share, "b": share}


def test_a_gateway_counts_as_ready_only_for_the_route_as_it_is_now():
    def unready(seen, parent="shop-gateway"):
        def true(*types):
            return [{"type": each, "status": "True", "observedGeneration": seen} for each in types]

        about = {"name": "shop-gateway", "namespace": "ns", "generation": seen}
        front = Gateway(metadata=about, status={"conditions": true("Accepted", "Programmed")})
        parents = [{"parentRef": {"name": parent}, "conditions": true("Accepted", "ResolvedRefs")}]
        route = HTTPRoute(metadata={"generation": 2}, status={"parents": parents})
        return bool(gateway.unreadiness(front, route))

    assert (unready(2), unready(1), unready(2, "another")) == (False, True, True)


KUBERAYS = {"ray.io/kuberay-version": "v1.6.0", COUNT: "1"}


def version(number, *more_groups):
    spec = {"rayVersion": f"2.5{number}.0", "workerGroupSpecs": [group(), *more_groups]}
    return incremental_service(rayClusterConfig=spec)


def between(wanted, *, rolling_back=False, marks=None, present="ab", weight=25):
    """Cluster a has version 1, and b has version 2."""
    made = {n: upgrade.new_cluster(stored(version(v)), n) for n, v in (("a", 1), ("b", 2))}
    change = {"metadata": {"annotations": marks or {}}}
    clusters = {n: RayCluster.from_json(merged(made[n].to_json(), change)) for n in present}
    status = {
        "conditions": [said("RollbackInProgress", str(rolling_back), "Any")],
        "activeServiceStatus": {"rayClusterName": "a"},
        "pendingServiceStatus": {"rayClusterName": "b", "trafficRoutedPercent": weight},
    }
    return rollback.decide(stored(wanted, status=status), clusters, DEFAULTS)


@pytest.mark.parametrize("was_rolling_back", [False, True])
@pytest.mark.parametrize(("wanted", "current"), [(1, "a"), (2, "b"), (3, None)])
def test_an_upgrade_goes_on_only_while_the_spec_is_the_pending_ones(
    wanted, current, was_rolling_back
):
    plan = between(version(wanted), rolling_back=was_rolling_back)
    assert (plan.rolling_back, plan.pending_name, plan.create) == (wanted != 2, "b", False)
    assert (plan.current and plan.current.name) == current
    assert [name for name in "ab" if plan.marks[name][COUNT] is None] == list(current or "")


def test_an_appended_group_does_not_turn_an_upgrade_back():
    plan = between(version(2, group("more")))
    assert (plan.rolling_back, plan.appends, plan.current.name) == (False, True, "b")


@pytest.mark.parametrize(("wanted", "current"), [(1, "a"), (2, "b"), (3, None)])
def test_a_takeover_keeps_the_direction_and_kuberays_marks(wanted, current):
    plan = between(version(wanted), rolling_back=wanted != 2, marks=KUBERAYS)
    assert (plan.rolling_back, plan.current and plan.current.name) == (wanted != 2, current)
    assert [list(each) for each in plan.marks.values()] == [["trimtab/spec-hash-2"]] * 2


def test_the_name_of_a_lost_cluster_that_had_traffic_is_not_used_again():
    assert between(version(2), present="a").pending_name not in (None, "b")
    assert between(version(2), present="a", weight=None).create
    assert between(version(1), present="a", weight=None).pending_name is None


def test_only_the_second_cluster_starts_without_replicas():
    def replicas(**status):
        made = upgrade.new_cluster(stored(incremental_service(), status=status), "b")
        return made.to_json()["spec"]["workerGroupSpecs"][0].get("replicas")

    assert (replicas(), replicas(activeServiceStatus={"rayClusterName": "a"})) == (1, None)
