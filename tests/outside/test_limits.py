"""Limits in a real fleet, judged from the vendor's log. Each test has an account of its own."""

from itertools import pairwise

import pytest

from tests.outside.stage import staged
from tests.support import web
from tests.support.callers import Order
from tests.support.journal import most_at_once
from tests.support.vendor import most_beyond_rate
from trimtab.store import limit_status
from trimtab.testing import eventually

BOTH_KINDS = ("plain", "awaiting")
LATE_SECONDS = 0.5
"""A call may reach the vendor this long after it was let through."""


@pytest.fixture(scope="module")
def stage(control_plane, tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    with staged(control_plane, folder, "watch", "worker", "worker") as stage:
        yield stage


def test_two_controllers_on_two_workers_keep_to_one_rate_and_no_pass_fails(stage):
    names = stage.orders("rate", 20, BOTH_KINDS, limit="paced", account="rate", calls=2)
    statuses = stage.await_done(*names)
    calls = stage.vendor.calls("rate")
    assert len(calls) == 40
    assert most_beyond_rate(calls, 10) <= 1 + 10 * LATE_SECONDS
    assert {each["attempt"] for each in statuses} == {1}
    assert "[error" not in stage.fleet.log("worker")


def test_a_long_wait_frees_the_workers_and_another_key_goes_on(stage):
    names = stage.orders("line", 12, BOTH_KINDS, limit="narrow", account="line", gate="line")
    eventually(lambda: stage.limit("line").waiting == 10)
    eventually(lambda: stage.state("plain").running + stage.state().running == 2)
    assert (stage.limit("line").in_use, stage.state("plain").failing) == (2, 0)
    stage.await_done(stage.order("other", "plain", limit="narrow", account="other"))

    stage.vendor.open_gates.add("line")
    stage.await_done(*names)
    assert most_at_once(stage.vendor.calls("line")) == 2
    assert len(stage.vendor.calls("line")) == 12
    eventually(lambda: not limit_status.limits(stage.fleet.store).waiting)


def test_one_retry_after_holds_the_whole_fleet_off(stage):
    stage.vendor.retry_after["held"] = 3
    first = stage.order("held", limit="both", account="held")
    eventually(lambda: stage.fleet.maintenance.totals()["limit_hold_offs awaiting both"])
    stage.await_done(first, *stage.orders("held", 4, BOTH_KINDS, limit="both", account="held"))
    refused, *others = stage.vendor.calls("held")
    assert min(each.start for each in others) >= refused.start + 3
    assert set(stage.results(first)) <= {"limited", "success"}


def test_a_status_write_causes_no_second_call_and_only_the_spec_wakes_it(stage):
    (name,) = stage.orders("once", 1)
    stage.await_done(name)
    stage.cluster.patch(Order, name, {"metadata": {"annotations": {"a": "b"}}})
    stage.cluster.patch(Order, name, {"status": {"pid": 0}}, "status")
    stage.fleet.await_idle("awaiting")
    assert len(stage.vendor.calls("once")) == 1

    stage.cluster.patch(Order, name, {"spec": {"version": 1}})
    stage.await_done(name)
    stage.fleet.await_idle("awaiting")
    assert len(stage.vendor.calls("once")) == 2


@pytest.mark.parametrize("team", BOTH_KINDS)
def test_attempts_are_numbered_and_retried_with_the_controllers_own_backoff(stage, team):
    name = stage.order(f"tries-{team}", team, fails_until=4)
    assert stage.await_done(name)[0]["attempt"] == 4
    gaps = [later.start - earlier.end for earlier, later in pairwise(stage.vendor.calls(name))]
    assert all(gap >= least for gap, least in zip(gaps, (0.3, 0.6, 1), strict=True))
    failure = stage.examine(name, team).passes[-1]
    assert failure.location.startswith("callers.py:")
    assert failure.location.endswith(" in conclude")


def test_a_new_spec_starts_at_the_first_attempt(stage):
    name = stage.order("afresh", fails_until=1000)
    eventually(lambda: len(stage.vendor.calls(name)) >= 2)
    stage.cluster.patch(Order, name, {"spec": {"failsUntil": 0}})
    assert stage.await_done(name)[0]["attempt"] == 1


def test_the_metrics_count_waiters_and_calls(stage):
    def metrics():
        return set(web.get(stage.fleet.roles.metrics_url).data.decode().splitlines())

    calls = stage.fleet.maintenance.totals().get("limit_calls plain narrow", 0)
    names = stage.orders("metered", 5, ["plain"], limit="narrow", account="m", gate="metered")
    labels = '{controller="plain",limit="narrow"}'
    wanted = {"waiting": 3, "in_use": 2, "calls_total": calls + 2, "hold_offs_total": 0}
    eventually(lambda: {f"trimtab_limit_{k}{labels} {v}.0" for k, v in wanted.items()} <= metrics())
    stage.vendor.open_gates.add("metered")
    stage.await_done(*names)
