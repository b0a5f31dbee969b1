import signal
import time

import pytest

from tests.support import probes, web
from tests.support.leases import leases_named
from tests.support.probes import Probe
from tests.support.tenants import tenant
from tests.takeover.rival import NAME, Rival
from trimtab.kube.builtin import (
    ClusterRoleBinding,
    CustomResourceDefinition,
    Lease,
    Namespace,
    RoleBinding,
)
from trimtab.kube.kinds import Key
from trimtab.testing import Cluster, eventually

SHORT = {"lease_duration": 6, "renew_deadline": 4}


def await_state(rig, state):
    eventually(lambda: rig.state().standing.state == state)


def await_rounds(proxy, count=3):
    """A fleet that was going to write has had the time."""

    def looks():
        return sum(e.method == "GET" and e.path.endswith(".alpha") for e in proxy.requests)

    before = looks()
    eventually(lambda: looks() >= before + count)


def scrape(rig):
    return web.get(rig.roles.metrics_url).data.decode()


def holders(cluster):
    return {each.namespace: each.holder for each in leases_named(cluster.api, [cluster.namespace])}


def test_we_wait_take_over_hand_back_and_resume(elect, rival, trimtab, cluster, proxy):
    theirs = rival().seize()
    rig = elect()
    rig.create("a", value="1", children=1)
    rig.await_delivery()
    await_state(rig, "waiting")
    await_rounds(proxy)
    assert not rig.journal.runs()
    assert not [each for each in proxy.requests if each.is_write]
    assert 'trimtab_permitted{controller="alpha"} 0.0' in scrape(rig)
    whom = f"waiting for {NAME}, which holds the Lease {cluster.namespace}/{cluster.namespace}"
    eventually(lambda: f"alpha: {whom}." in trimtab(rig, "status").out)
    eventually(lambda: whom in trimtab(rig, "explain", "probe/a", "-n", cluster.namespace).out)

    theirs.release()
    rig.await_run("a", "1")
    assert theirs.holder() == rig.state().standing.fleet
    assert theirs.holder().startswith(f"trimtab_trimtab-system_{cluster.namespace}_alpha_")
    assert theirs.spec()["leaseTransitions"] == 1

    answer = trimtab(rig, "hand-back", "alpha")
    assert (answer.code, theirs.holder()) == (0, ""), answer
    rig.change("a", value="2")
    rig.await_delivery()
    await_rounds(proxy)
    assert not rig.journal.runs("a", "2")
    assert theirs.holder() == ""
    assert "alpha is handed back" in trimtab(rig, "status").out

    trimtab(rig, "resume", "controller/alpha")
    rig.await_run("a", "2")
    assert rig.journal.finished("a", "2")[0].children == 1

    by_the_fleet = [each for each in proxy.requests if each.agent == "trimtab/alpha"]
    of_all_namespaces = [each for each in by_the_fleet if "/v1/leases?" in each.path]
    assert len([each for each in of_all_namespaces if not each.is_watch]) == 1


def test_g10_a_tenants_lease_of_that_name_stops_nothing(elect, rival, cluster, control_plane):
    rig = elect()
    await_state(rig, "held")
    ours = Lease.from_json(
        cluster.api.get(Lease.kind, Key("trimtab-system", f"{cluster.namespace}.alpha"))
    )
    eventually(lambda: time.time() > ours.created_at.timestamp() + 1)
    tenants, operators = (Cluster.in_new_namespace(cluster.api).namespace for _ in range(2))
    user = tenant(control_plane, tenants, Lease)
    Rival(user.api, tenants, cluster.namespace).seize()
    eventually(lambda: rig.state().standing.namesakes)
    rig.create("a")
    rig.await_run("a")

    account = tenant(control_plane, operators, Lease).account
    role = {"apiGroup": RoleBinding.kind.group, "kind": "ClusterRole", "name": "view"}
    subjects = [{"kind": "ServiceAccount", **account._asdict()}]
    cluster.create(
        ClusterRoleBinding(metadata={"name": operators}, roleRef=role, subjects=subjects)
    )
    rival(operators).seize()
    await_state(rig, "waiting")


@pytest.mark.slow
@pytest.mark.parametrize("skew", [-86400, 86400])
def test_a_holders_clock_does_not_matter(elect, rival, skew):
    theirs = rival(seconds=4, skew=skew).seize().start()
    rig = elect()
    rig.create("a")
    time.sleep(6)
    assert theirs.leads()
    assert not rig.journal.runs()

    theirs.die()
    died = time.monotonic()
    assert rig.await_run("a").start > died + 3.5


@pytest.mark.slow
def test_the_fleet_keeps_it_through_a_dead_watcher_and_a_wiped_redis(elect, rival, cluster):
    rig = elect(roles=("watch", "worker"), namespace=cluster.namespace)
    await_state(rig, "held")
    theirs = rival().start()
    tenure = theirs.spec()["acquireTime"]

    (first,), _ = rig.processes("watch"), rig.start("watch")
    first.kill()
    rig.create("a")
    rig.await_run("a")
    rig.store.redis.flushall()
    rig.create("b")
    rig.await_run("b")
    time.sleep(16)
    assert (theirs.leads(), theirs.spec()["acquireTime"]) == (False, tenure)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["watcher freezes", "renewals fail", "is seized"])
def test_a_reconcile_in_flight_starts_no_write_once_it_is_lost(elect, rival, cluster, proxy, fault):
    rig = elect(namespace=cluster.namespace, **SHORT)
    rig.create("a", gate="go", children=1)
    rig.await_start("a")
    theirs = rival().start()
    if fault == "watcher freezes":
        rig.processes("watch")[0].signal(signal.SIGSTOP)
    elif fault == "renewals fail":
        proxy.fault = lambda request: 503 if "/leases" in request.path else None
    else:
        theirs.seize()
        await_state(rig, "waiting")
        time.sleep(rig.setup.config.lease)
    eventually(theirs.leads)

    rig.journal.open_gate("go")
    assert rig.await_run("a").error == "ClaimLost"
    assert not proxy.writes()


@pytest.mark.slow
def test_a_reconcile_that_slept_through_their_turn_starts_again(elect, rival, cluster):
    rig = elect(namespace=cluster.namespace)
    rig.create("a", gate="go", children=1)
    rig.await_start("a")
    theirs = rival().seize()
    await_state(rig, "waiting")
    time.sleep(rig.setup.config.lease)
    theirs.release()
    await_state(rig, "held")
    rig.journal.open_gate("go")
    assert [rig.await_run("a", count=count).error for count in (1, 2)] == ["ClaimLost", None]


@pytest.mark.slow
def test_the_first_reconcile_sees_their_last_write_under_a_lagging_watch(
    elect, rival, cluster, proxy
):
    theirs = rival().seize()
    rig = elect()
    rig.create("a", value="old")
    rig.await_delivery()
    await_state(rig, "waiting")
    proxy.watches_flow.clear()
    cluster.patch(Probe, "a", {"spec": {"value": "new"}})
    theirs.release()
    assert rig.await_start("a").value == "new"


@pytest.mark.slow
def test_a_kind_without_its_crd_does_not_hold_up_a_takeover(launch, rival, cluster):
    theirs = rival().seize()
    election = {"names": [cluster.namespace], "retry_period": 0.2}
    crd = CustomResourceDefinition.kind, Key("", Probe.kind.resource)
    rig = launch(roles=(), alpha={"leader_election": election})
    cluster.api.delete(*crd)
    eventually(lambda: not cluster.api.get(*crd))
    rig.start("watch")
    eventually(lambda: rig.state().synced)
    await_state(rig, "waiting")
    theirs.release()
    await_state(rig, "held")
    eventually(lambda: rig.state().synced)


@pytest.mark.slow
def test_handing_back_waits_for_a_reconcile_in_flight(elect, rival, trimtab, cluster):
    rig = elect(namespace=cluster.namespace)
    rig.create("a", seconds=4)
    rig.await_start("a")
    assert trimtab(rig, "hand-back", "alpha").code == 0
    assert rival().holder() == ""
    assert len(rig.journal.finished()) == len(rig.journal.runs()) == 1


@pytest.mark.slow
def test_handing_back_needs_no_fleet_and_outlasts_restarts_and_redis(
    elect, rival, trimtab, cluster, proxy
):
    rig = elect(namespace=cluster.namespace, **SHORT)
    await_state(rig, "held")
    for process in rig.roles.processes:
        process.kill()
    rig.store.redis.flushall()
    assert "is given back" in trimtab(rig, "hand-back", "alpha").out

    rig.create("a")
    rig.start("watch", "worker")
    rig.await_serving()
    await_state(rig, "handed back")
    await_rounds(proxy)
    assert (rival().holder(), rig.journal.runs()) == ("", [])


@pytest.mark.slow
def test_a_controller_without_a_lease_can_be_handed_back_too(launch, trimtab, cluster):
    rig = launch(installation=cluster.namespace)
    rig.create("a", seconds=3)
    rig.await_start("a")
    assert ".alpha is given back" in trimtab(rig, "hand-back", "alpha").out
    assert "no reconcile is running" in trimtab(rig, "hand-back", "alpha").out
    assert rig.journal.finished("a")
    assert rig.state().paused
    assert "unknown controller" in trimtab(rig, "hand-back", "alfa").err


@pytest.mark.slow
def test_the_lease_follows_namespaces_that_come_and_go(elect, rival, cluster):
    usual = f"{cluster.namespace}-system"
    rig = elect(roles=(), usual_namespaces=[usual])
    rig.use_service_accounts()
    rig.start("watch", "worker")
    rig.create("a")
    rig.await_run("a")
    assert holders(cluster).keys() == {"trimtab-system"}

    cluster.api.create(Namespace.kind, Namespace(metadata={"name": usual}).to_json())
    eventually(lambda: holders(cluster).keys() == {"trimtab-system", usual})
    cluster.api.delete(Namespace.kind, Key("", usual))
    at_home = {f"trimtab-system/{cluster.namespace}{suffix}" for suffix in ("", ".alpha")}
    eventually(lambda: rig.state().standing.holders.keys() == at_home)
    rig.create("b")
    rig.await_run("b")

    elsewhere = Cluster.in_new_namespace(cluster.api).namespace
    rival(elsewhere).seize()
    eventually(lambda: rig.state().standing.holders == {f"{elsewhere}/{cluster.namespace}": NAME})
    assert not rig.state().permitted


@pytest.mark.slow
def test_status_says_when_the_lease_is_forbidden(elect, trimtab, proxy):
    proxy.fault = lambda request: 403 if "/leases" in request.path else None
    rig = elect()
    rig.create("a")
    eventually(lambda: "(HTTP 403); apply the manifests again" in trimtab(rig, "status").out)
    assert not rig.journal.runs()
    proxy.fault = lambda request: None
    rig.await_run("a")


@pytest.mark.slow
def test_a_holders_name_cannot_move_the_cursor_or_add_a_row(elect, rival, trimtab, cluster):
    rival().seize("them\x1b[2J\nall is well")
    rig = elect()
    rig.create("a")
    rig.await_delivery()
    await_state(rig, "waiting")
    eventually(lambda: "waiting for" in trimtab(rig, "status").out)
    for words in (["status"], ["explain", "probe/a", "-n", cluster.namespace]):
        said = trimtab(rig, *words).out
        assert r"waiting for them\x1b[2J\nall is well" in said
        assert "\x1b" not in said
        assert "\nall is well" not in said


@pytest.mark.slow
def test_a_trial_in_some_namespaces_runs_beside_the_operator(elect, rival, trimtab, cluster):
    theirs = rival(Cluster.in_new_namespace(cluster.api).namespace).seize()
    rig = elect(namespace=cluster.namespace)
    rig.create("a")
    rig.await_run("a")
    assert theirs.leads()
    assert f"alpha: not waiting for {NAME}" in trimtab(rig, "status").out


@pytest.mark.slow
def test_an_installation_can_start_handed_back(launch, trimtab, cluster):
    rig = launch(roles=(), installation=cluster.namespace)
    flags = (
        "--controllers=alpha",
        f"--load={probes.__file__}",
        f"--config={rig.roles.options.config}",
    )
    assert trimtab(rig, "hand-back", "alpha", *flags).code == 0
    rig.create("a")
    rig.start("watch", "worker")
    rig.await_serving()
    eventually(lambda: rig.state().fresh + rig.state().low)
    assert (rig.state().paused, rig.journal.runs()) == (True, [])
    trimtab(rig, "resume", "controller/alpha")
    rig.await_run("a")
