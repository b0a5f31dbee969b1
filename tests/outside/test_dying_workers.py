"""What becomes of awaiting passes, and of their places under a limit, when a worker ends."""

import time

import pytest

from tests.outside.stage import staged
from tests.support.callers import Order
from tests.support.journal import most_at_once
from trimtab.testing import eventually


@pytest.mark.parametrize(
    "misdeed",
    [{"blocks": 3600}, pytest.param({"fault": "ignore cancellation"}, marks=pytest.mark.slow)],
)
def test_a_pass_that_hangs_is_blamed_and_the_others_resume(control_plane, tmp_path, misdeed):
    with staged(control_plane, tmp_path, "watch", "worker", timeouts={"blocker": 5}) as stage:
        (worker,) = stage.fleet.processes("worker")
        names = stage.orders("bystander", 2, gate="go")
        eventually(lambda: len(stage.vendor.under_way()) == 2)
        stage.order("culprit", "blocker", **misdeed)
        if "blocks" in misdeed:
            eventually(lambda: len(stage.vendor.calls("bystander")) == 4)
            assert worker.exit_status is None

        eventually(lambda: worker.exit_status is not None)
        assert "in on_the_loop" in worker.log.read_text()
        assert stage.results("culprit", "blocker") == ["crash"]
        assert stage.cluster.events("ReconcileCrashed")[0]["regarding"]["name"] == "culprit"
        stage.cluster.delete(Order, "culprit")
        stage.vendor.open_gates.add("go")
        stage.fleet.start("worker")
        assert {each["attempt"] for each in stage.await_done(*names)} == {1}
        results = {result for name in names for result in stage.results(name)}
        assert results <= {"interrupted", "lost", "success"}


def test_a_dead_workers_places_come_back_but_not_those_that_redis_lost(control_plane, tmp_path):
    with staged(control_plane, tmp_path, "watch", "worker") as stage:
        (first,) = stage.fleet.processes("worker")
        stage.orders("slow", 2, limit="narrow", gate="never")
        eventually(lambda: len(stage.vendor.under_way()) == 2)
        stage.fleet.start("worker")
        for name in ("slow0", "slow1"):
            stage.cluster.delete(Order, name)

        stage.fleet.store.redis.flushall()
        names = stage.orders("next", 3, limit="narrow")
        eventually(lambda: stage.limit("").waiting == 3)
        assert stage.vendor.calls("next") == []

        killed_at = time.monotonic()
        first.kill()
        stage.await_done(*names)
        assert min(each.start for each in stage.vendor.calls("next")) > killed_at
        assert most_at_once(stage.vendor.calls()) == 2
