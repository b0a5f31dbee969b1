"""Limits in a real fleet, judged from the vendor's log. Each test has an account of its own."""

import inspect
import re
from itertools import pairwise

import pytest

from tests.outside.stage import staged
from tests.support import callers, web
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
    stage.cluster.patch(Order, name, {"status": {"attempt": 0}}, "status")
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


def test_a_pass_in_a_process_of_its_own_keeps_to_the_limit_and_closes_its_client(stage):
    epoch, before = stage.fleet.maintenance.fleet_state().epoch, set(stage.folder.glob("session-*"))
    row = f"{stage.cluster.namespace}/alone", '{"crashes": 2}'
    stage.fleet.store.redis.hset(f"trimtab:epoch:{epoch}:keys:awaiting", *row)
    stage.orders("alone-beside", 2, ["plain"], limit="narrow", account="alone", gate="alone")
    eventually(lambda: len(stage.vendor.under_way("alone")) == 2)
    stage.order("alone", limit="narrow", account="alone")
    eventually(lambda: stage.results("alone") == ["limited"])
    (session,) = set(stage.folder.glob("session-*")) - before
    assert session.read_text().split() == ["made", "closed"]
    stage.vendor.open_gates.add("alone")
    stage.await_done("alone")


def test_a_new_spec_starts_at_the_first_attempt(stage):
    name = stage.order("afresh", fails_until=1000)
    eventually(lambda: len(stage.vendor.calls(name)) >= 2)
    stage.cluster.patch(Order, name, {"spec": {"failsUntil": 0}})
    assert stage.await_done(name)[0]["attempt"] == 1


def test_status_and_explain_say_who_waits_for_what(stage, cli):
    account, namespace = "a\x1b[2J\nb", stage.cluster.namespace
    names = stage.orders("shown", 12, BOTH_KINDS, limit="narrow", account=account, gate="shown")
    eventually(lambda: stage.limit(account).waiting == 10)
    eventually(lambda: stage.state("plain").running + stage.state().running == 2)

    status = cli(stage.fleet, "status", "-o", "json").json
    (limit,) = status["outside_limits"]
    assert [limit[k] for k in ("name", "key", "in_use", "waiting")] == ["narrow", account, 2, 10]
    assert sum(each["waiting"].get("narrow", 0) for each in status["controllers"]) == 10
    assert status["troubles"] == []
    table = cli(stage.fleet, "status")
    assert table.code == 0
    assert r"Limit:   narrow[a\x1b[2J\nb]: 10 waiting; 2 of 2 places in use" in table.out
    assert re.search(r"\(fleet\) .* 2/\d+ +10 +0\n", table.out)
    second = limit["first"][1]
    assert "{controller} {object}".format(**second) in cli(stage.fleet, "status", "-o", "wide").out

    about = "explain", second["object"].replace(namespace, "order"), "-n", namespace
    said = "waiting: it is number 2 of 10 in line for the limit narrow[a"
    assert f"{second['controller']}: {said}" in cli(stage.fleet, *about).out
    accounts = cli(stage.fleet, *about, "-o", "json").json["controllers"]
    assert [each["awaits"]["ahead"] for each in accounts if each["awaits"]] == [1]
    assert (
        "requeued, but it is number 2 of 10 in line" in cli(stage.fleet, "requeue", *about[1:]).out
    )
    stage.vendor.open_gates.add("shown")
    stage.await_done(*names)


def test_status_and_explain_place_an_error_in_the_authors_code(stage, cli):
    name = stage.order("placed", fails_until=1000)
    lines, first = inspect.getsourcelines(callers.conclude)
    number = first + next(n for n, line in enumerate(lines) if "raise KeyError" in line)
    place = f"callers.py:{number} in conclude"
    eventually(lambda: stage.state().failing)
    about = "explain", f"order/{name}", "-n", stage.cluster.namespace
    for words in (about, ["status"]):
        assert f"KeyError: 'host'\n  at {place}\n" in cli(stage.fleet, *words).out
    (trouble,) = cli(stage.fleet, "status", "-o", "json").json["troubles"]
    assert trouble["location"] == place
    stage.cluster.delete(Order, name)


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
