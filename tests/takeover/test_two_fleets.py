"""One installation on two Redis servers, as in a rolling `install --redis-secret`."""

import pytest

from tests.support.journal import most_at_once
from tests.support.rig import Rig
from tests.takeover.rival import Rival
from tests.takeover.test_one_writer import await_rounds, await_state
from trimtab.store.status import LeaseStatus
from trimtab.testing import eventually

HOME = "trimtab-system"
SHORT = {"lease_duration": 6, "renew_deadline": 4, "retry_period": 0.2}
FOR_EVER = {"lease_duration": 3600, "renew_deadline": 10, "retry_period": 0.2}


def own_lease(cluster):
    return Rival(cluster.api, HOME, f"{cluster.namespace}.alpha")


@pytest.mark.parametrize("elects", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_second_waits_until_the_first_can_write_no_more(
    launch, trimtab, control_plane, cluster, proxy, tmp_path, elects
):
    alpha = {"leader_election": SHORT | {"names": [cluster.namespace] if elects else []}}
    old = launch(roles=("watch", "worker"), installation=cluster.namespace, alpha=alpha, lease=2)
    await_state(old, "held")
    (tmp_path / "new").mkdir()
    settings = {"installation": cluster.namespace, "alpha": alpha, "lease": 2}
    with Rig(control_plane, cluster, proxy, tmp_path / "new", **settings) as new:
        new.start("watch", "worker")
        new.await_serving()
        old.create("a", value="1", children=1)
        old.await_run("a", "1")
        new.await_delivery()
        await_rounds(proxy, 6)
        assert not new.journal.runs()
        said = trimtab(new, "status").out
        assert f"alpha: waiting for {old.state().standing.fleet}, which holds the Lease" in said
        assert "a fleet of this installation on another Redis" in said

        # Its worker lives on, with work that is due again and again.
        old.change("a", value="2", seconds=0.2, requeue=0.01)
        old.await_run("a", "2")
        old.processes("watch")[0].kill()
        assert new.await_run("a", "2", count=3).children == 1
        assert most_at_once([*old.journal.runs(), *new.journal.runs()]) == 1
    assert own_lease(cluster).holder() == ""


@pytest.mark.slow
def test_a_restarted_or_flushed_redis_waits_for_no_lease(launch, cluster, proxy):
    alpha = {"leader_election": FOR_EVER | {"names": [cluster.namespace]}}
    rig = launch(roles=("watch", "worker"), installation=cluster.namespace, alpha=alpha)
    await_state(rig, "held")
    before, (leader,) = own_lease(cluster).spec(), rig.processes("watch")
    rig.start("watch")
    eventually(lambda: rig.log("watch").count("watcher started") == 2)
    await_rounds(proxy)

    leader.kill()
    rig.redis.process.kill()
    rig.redis.process.start()
    rig.create("a")
    rig.await_run("a")
    assert own_lease(cluster).holder() != before["holderIdentity"]

    rig.processes("watch")[0].kill()
    rig.store.redis.flushall()
    rig.start("watch")
    rig.create("b")
    rig.await_run("b")
    assert own_lease(cluster).spec()["acquireTime"] == before["acquireTime"]


@pytest.mark.slow
@pytest.mark.parametrize("on_this_redis", [True, False])
def test_a_holder_that_names_no_redis_is_succeeded_only_on_its_own(
    elect, rival, cluster, on_this_redis
):
    """A released version left this name in the Lease, and this note of it in Redis."""
    stem = f"trimtab_{HOME}_{cluster.namespace}_alpha"
    lease, rig = rival().seize(stem), elect(roles=())
    if on_this_redis:
        noted = LeaseStatus(
            state="held", holders={f"{cluster.namespace}/{cluster.namespace}": stem}
        )
        rig.store.redis.hset(rig.key("permit", "alpha"), "standing", noted.model_dump_json())
    rig.start("watch", "worker")
    rig.await_serving()
    eventually(lambda: rig.state().standing.fleet)
    assert rig.state().permitted is on_this_redis
    assert (lease.holder() == stem) is not on_this_redis
