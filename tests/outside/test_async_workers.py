"""Async reconciles on a real worker with three threads."""

import signal
from itertools import count

import pytest

from tests.outside.stage import staged
from tests.support.flower import Flower
from tests.support.journal import most_at_once
from trimtab.testing import eventually


@pytest.fixture(scope="module")
def stage(control_plane, tmp_path_factory):
    folder = tmp_path_factory.mktemp("async")
    with staged(control_plane, folder, "watch", "worker", "flower", concurrency=30) as stage:
        yield stage


def sessions(stage, worker):
    return (stage.folder / f"session-{worker.pid}").read_text().split()


def test_awaiting_passes_hold_no_thread_and_keep_to_the_fleets_limit(stage):
    names = stage.orders("many", 29, gate="many")
    eventually(lambda: len(stage.vendor.under_way("many")) == 29)
    stage.await_done(stage.order("beside", "plain"))

    names += stage.orders("many-more", 10, gate="many")
    eventually(lambda: stage.state().fresh == 9)
    stage.vendor.open_gates.add("many")
    stage.await_done(*names)
    assert most_at_once(stage.vendor.calls("many")) == 30


def test_one_session_and_its_connections_serve_every_pass(stage):
    for number in range(10):
        stage.await_done(stage.order(f"pooled{number}"))
    known = {each.connection for each in stage.vendor.calls("many")}
    assert len({each.connection for each in stage.vendor.calls("pooled")} - known) <= 1
    assert sessions(stage, stage.fleet.processes("worker")[0]) == ["made"]


def test_flower_shows_how_a_suspended_task_ended_and_where_it_failed(stage):
    flower = Flower(stage.fleet.roles.flower_url)
    # A worker sends no events until Flower asks for them.
    warm_ups = (stage.order(f"warm-up{number}", "plain") for number in count())
    eventually(lambda: stage.await_done(next(warm_ups)) and flower.find("/warm-up"))
    stage.order("shown", fails_until=2, seconds=0.1)
    failed = flower.await_task("/shown: error (KeyError)")
    assert failed["state"] == "FAILURE"
    assert ", at callers.py:" in failed["result"]
    assert flower.await_task("/shown: success")["state"] == "SUCCESS"


def test_a_controller_that_blocks_its_loop_is_set_apart_and_no_pass_fails(stage):
    names = stage.orders("blocks", 5, ["blocker"], blocks=1.2, gate="blocks")
    eventually(lambda: len(stage.vendor.under_way("blocks")) == 5)
    stage.vendor.open_gates.add("blocks")
    assert {each["attempt"] for each in stage.await_done(*names)} == {1}
    assert "blocks its event loop" in stage.fleet.log("worker")

    again = stage.orders("apart", 5, ["blocker"], gate="apart")
    eventually(lambda: len(stage.vendor.under_way("apart")) == 3)
    stage.vendor.open_gates.add("apart")
    stage.await_done(*again)


def test_a_stopping_worker_finishes_its_passes_and_closes_its_clients(stage):
    (worker,) = stage.fleet.processes("worker")
    names = stage.orders("last", 5, gate="last")
    eventually(lambda: len(stage.vendor.under_way("last")) == 5)
    worker.signal(signal.SIGTERM)
    eventually(lambda: not stage.state().served)
    stage.vendor.open_gates.add("last")
    stage.await_done(*names)
    eventually(lambda: worker.exit_status is not None)
    assert worker.exit_status == 0
    assert sessions(stage, worker).count("closed") == sessions(stage, worker).count("made")
    assert "Unclosed" not in stage.fleet.log("worker")
