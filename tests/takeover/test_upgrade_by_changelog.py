"""The release installs all five controllers. CHANGELOG.md's steps upgrade that, and undo it."""

import json
import re

import pytest

from tests.takeover.installation import Installation
from tests.takeover.workloads import WITH_HISTORY, Workloads, until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(1800),
    pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning"),
]
KEPT_PASSES = 20


def upgrade(site, workloads):
    site.use(site.current)
    plan = site.trimtab("plan", exits=2)
    assert re.search(r"0 to create, \d+ to update, 0 to delete; .* 1 would NOT be served", plan)
    queued = f"AppWrapper {workloads.namespace}/queued"
    assert f"{queued}: AwaitingApproval" in plan
    site.install()
    assert site.roll() >= {"watch", "webhook", "beat", "flower"}
    assert (
        site.trimtab("approve", "--all", "--yes") == f"{queued}: creates Job queued\n1 approved\n"
    )
    assert [each["name"] for each in await_idle(site)["paused_objects"]] == ["paused"]
    assert site.scrape().status == 403
    site.kubectl(
        *("create", "clusterrolebinding", "trimtab-metrics-reader"),
        *("--clusterrole=trimtab-metrics-reader", "--serviceaccount=default:scraper"),
    )
    until(lambda: site.scrape().status == 200)


def go_back(site, workloads):
    site.use(site.released)
    said = site.install()
    for kind in ("mutatingwebhookconfiguration", "validatingwebhookconfiguration"):
        for name in site.kubectl("get", kind, "-o=jsonpath={.items[*].metadata.name}").split():
            if f"{kind}/{name} applied" not in said:
                site.kubectl("delete", kind, name)
    for name, namespace in re.findall(r"(?m)^(\S+)(?: in (\S+))? is no longer needed", said):
        if name not in ("configmap/trimtab-paused", "secret/trimtab-approval"):
            site.kubectl("delete", name, *(["-n", namespace] if namespace else []))
    assert site.roll() >= {"watch", "worker", "webhook", "beat", "flower"}


def lost(before, after, path=()):
    """The paths in `before` that `after` lacks, or has another value for."""
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, dict) and isinstance(after, dict):
        return [e for k in before for e in lost(before[k], after.get(k), (*path, k))]
    return [] if before == after else [(path, before, after)]


def assert_history_is_kept(before, after):
    """The passes that wrote. What they wrote is sealed, so this shows that the key still fits."""

    def writing(passes):
        fields = ("at", "id", "worker", "cause", "result", "writes")
        # A pass whose writes all lost a conflict is quiet, and only the latest few of those stay.
        wrote = (each for each in passes if not all(w.get("failed") for w in each["writes"]))
        return sorted([each[name] for name in fields] for each in wrote)

    assert {key[0] for key, passes in before.items() if writing(passes)} == set(WITH_HISTORY)
    for key, passes in before.items():
        old, now = writing(passes), writing(after[key])
        if len(after[key]) >= KEPT_PASSES:  # New passes push out the oldest.
            old = old[old.index(now[0]) :]
        assert now[: len(old)] == old, key


def await_idle(site):
    def is_idle():
        status = json.loads(site.in_watcher("status", "-o", "json"))
        assert status["controllers"], status["problems"]
        for each in status["controllers"]:
            assert each["synced"] and each["served"] and each["permitted"], each
            assert each["paused"] or not each["queued"], each
        return status

    return until(is_idle)


def carry_over(site, change):
    """One version begins, and the one that `change` brings carries on."""
    workloads = Workloads(site).begin()
    site.trimtab("pause", "jobset/paused", "-n", workloads.namespace)
    site.trimtab("pause", "controller/flyte")
    await_idle(site)
    workloads.unsuspend("paused")
    stored, secrets, redis = workloads.stored(), site.secrets(), site.redis()
    history, counters = workloads.history(), site.counters()
    brief = ("jobset_name", "brief"), ("namespace", workloads.namespace)
    assert counters["jobset_completed_total", *brief] == 1

    change(site, workloads)

    assert [each["name"] for each in await_idle(site)["controllers"] if each["paused"]] == ["flyte"]
    assert workloads.is_suspended("paused")
    assert_history_is_kept(history, workloads.history())
    assert counters - site.counters() == {}
    site.trimtab("resume", "controller/flyte")
    await_idle(site)
    workloads.await_running()
    assert lost(stored, workloads.stored()) == []
    assert workloads.stored().keys() == stored.keys()
    assert lost(secrets, site.secrets()) == []
    assert site.redis() == redis
    site.trimtab("resume", "jobset/paused", "-n", workloads.namespace)
    workloads.finish()


def test_five_controllers_are_upgraded_and_taken_back_with_nothing_lost(tmp_path):
    with Installation() as site:
        site.start(tmp_path)
        site.use(site.released)
        site.install()
        site.roll()
        carry_over(site, upgrade)
        carry_over(site, go_back)
        Workloads(site).begin()
        assert "Traceback" not in site.logs()
