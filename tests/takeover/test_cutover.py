"""The documented steps, for JobSets. A second installation stands in for the operator."""

import threading
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from tests.jobset import manifests
from tests.jobset.conftest import dry_run
from tests.jobset.driver import PREFIX, Driver, script_pods, uid
from tests.support.fixtures import show_logs
from tests.support.leases import leases_named
from trimtab import ApiError, Job, Pod
from trimtab.admission.registration import configurations
from trimtab.controllers.jobset import JobSet
from trimtab.engine.pauses import PauseList, is_handed_back
from trimtab.kube.merge_patch import merged
from trimtab.spec.installation import Home
from trimtab.testing import Fleet, eventually

pytestmark = pytest.mark.slow
ROLES = ("watch", "worker", "webhook")


def jobset(name, **spec):
    return manifests.jobset(name, manifests.replicated("work"), **spec)


@pytest.fixture
def deploy(control_plane, cluster, tmp_path):
    script_pods(cluster, run_seconds="3600")
    with ExitStack() as running:

        def deploy(name, **settings):
            (tmp_path / name).mkdir()
            election = {"names": [cluster.namespace], "namespace": cluster.namespace}
            section = {"namespaces": [cluster.namespace], "leader_election": election, **settings}
            home = f"{cluster.namespace}-{name}"
            config = {"installation": home, "namespace": home, "controllers": {"jobset": section}}
            fleet = Fleet(control_plane, tmp_path / name, controllers=["jobset"], config=config)
            running.callback(show_logs, fleet)
            running.enter_context(fleet).install()
            fleet.start(*ROLES)
            return fleet

        yield deploy
        for name in cluster.names(JobSet):
            cluster.delete(JobSet, name)


@contextmanager
def admission_watched(cluster):
    """Every good JobSet must be given its defaults, and every bad one refused for its fault."""
    answers, done = Counter(), threading.Event()

    def answer(manifest):
        try:
            return "defaulted" if "network" in dry_run(cluster, manifest)["spec"] else "unseen"
        except ApiError as error:
            return "refused" if "spec.managedBy" in str(error) else str(error)

    def ask():
        while not done.wait(0.02):
            answers["good", answer(jobset("probe"))] += 1
            answers["bad", answer(jobset("probe", managedBy="no-domain"))] += 1

    def some_requests():
        before = answers.total()
        eventually(lambda: answers.total() > before + 20)

    eventually(lambda: answer(jobset("probe", managedBy="no-domain")) == "refused")
    eventually(lambda: answer(jobset("probe")) == "defaulted")
    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield some_requests
    finally:
        done.set()
        thread.join()
    assert answers.keys() == {("good", "defaulted"), ("bad", "refused")}


def await_job(cluster, manifest):
    name = Driver(cluster, manifest).name
    eventually(lambda: cluster.list(Job, f"{PREFIX}jobset-name={name}"), 90)


def stop(fleet):
    for process in fleet.roles.processes:
        process.kill()


def test_a_takeover_and_its_rollback_leave_no_gap_and_touch_no_pod(deploy, cluster, cli, tmp_path):
    def holder():
        return leases_named(cluster.api, [cluster.namespace])[0].holder

    theirs = deploy("theirs")
    await_job(cluster, jobset("before"))
    pods = set(map(uid, eventually(lambda: cluster.list(Pod))))
    with admission_watched(cluster) as some_requests:
        ours = deploy("ours", register_webhooks=False)
        config = yaml.safe_load(ours.roles.options.config.read_text())
        config = merged(config, {"controllers": {"jobset": {"register_webhooks": True}}})
        (tmp_path / "second.yaml").write_text(yaml.safe_dump(config))
        flags = "--controllers=jobset", f"--config={tmp_path / 'second.yaml'}"
        assert cli(ours, "install", *flags).code == 0
        some_requests()
        assert "-theirs_" in holder()

        for each in configurations(theirs.setup):
            cluster.api.delete(each.kind, each.key)
        some_requests()
        stop(theirs)
        await_job(cluster, jobset("during"))
        assert "-ours_" in holder()

        # Our webhook server is not ready without its configurations, but it listens.
        theirs.start("watch", "worker")
        server = theirs.roles.start("webhook")
        eventually(lambda: "webhook server started" in server.log.read_text())
        theirs.install()
        some_requests()
        assert cli(ours, "hand-back", "jobset", *flags).code == 0
        await_job(cluster, jobset("after"))
        assert "-theirs_" in holder()
        assert "ours-jobset-mutating deleted" in cli(ours, "uninstall", "--yes", *flags).out
        home = ours.setup.config.namespace
        assert is_handed_back(PauseList.read(cluster.api, Home(home, home)).controllers["jobset"])
        some_requests()
        stop(ours)
        some_requests()
    assert pods <= set(map(uid, cluster.list(Pod)))


def test_a_trial_runs_only_the_jobsets_that_name_it(deploy, cluster):
    theirs = deploy("theirs")
    ours = deploy("ours", managed_by="example.com/trimtab")
    assert not list(configurations(ours.setup))
    with admission_watched(cluster):
        await_job(cluster, jobset("tried", managedBy="example.com/trimtab"))
    (lease,) = leases_named(cluster.api, [cluster.namespace])
    assert "-theirs_" in lease.holder

    (worker,) = theirs.processes("worker")
    worker.kill()
    plain = Driver(cluster, jobset("plain"))
    await_job(cluster, jobset("again", managedBy="example.com/trimtab"))
    ours.await_idle("jobset")
    assert (plain.status, len(cluster.list(Job))) == ({}, 2)
