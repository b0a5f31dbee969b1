"""From JobSet's operator to Trimtab and back, with every sample running and each gate in use."""

import pytest

from tests.jobset.manifests import ALL_GATES, needs_upstream
from tests.plan.support import plan_of, reader
from tests.upstream.handover import Handover, comings_and_goings, identities, within
from tests.upstream.jobset_gate_stories import IN_FLIGHT
from tests.upstream.jobset_operator import HOME, JobSetOperator, await_admission, jobset_plane
from tests.upstream.jobset_stories import RUNNABLE, set_suspended, start
from tests.upstream.stories import all_at_once, lasting_namespace
from trimtab import Job, Pod, Service
from trimtab.admission.registration import configurations
from trimtab.testing import Fleet, eventually

pytestmark = [pytest.mark.slow, needs_upstream, pytest.mark.timeout(1200)]

CHILDREN = Pod, Job, Service


class Workloads:
    """Every sample, and JobSets that are suspended, have restarted and have completed."""

    def __init__(self, api):
        def run(sample, **spec):
            return start(lasting_namespace(api), sample, **spec)

        self.samples = all_at_once(run, RUNNABLE)
        self.suspended = run("paralleljobs", suspend=True)
        self.restarted, completed = run("restartjobset-action"), run("resnet")
        self.restarted.fail("leader")
        self.restarted.pods("leader", attempt=1)
        for each in completed.created["spec"]["replicatedJobs"]:
            completed.complete(each["name"])
        completed.await_condition("Completed", "AllJobsCompleted")

    def go_on(self):
        set_suspended(self.suspended, False)
        self.suspended.pods("workers")
        self.restarted.fail("leader", attempt=1)
        eventually(lambda: self.restarted.status["restarts"] == 2)


def start_work(api):
    return list(all_at_once(lambda begin: begin(lasting_namespace(api)), IN_FLIGHT).values())


def see_through(endings):
    all_at_once(lambda end: end(), endings)


def test_plan_take_over_and_roll_back(tmp_path):
    config = {"controllers": {"jobset": {"feature_gates": ALL_GATES}}}
    with (
        jobset_plane(tmp_path) as plane,
        JobSetOperator(plane, tmp_path, ALL_GATES) as operator,
        Fleet(plane, tmp_path, controllers=["jobset"], config=config) as fleet,
    ):
        operator.start().await_working()
        operator.register_webhooks()
        await_admission(plane)
        theirs = Workloads(plane.api)
        for_us, for_them = start_work(plane.api), start_work(plane.api)
        before = identities(plane.api, CHILDREN)

        account = reader(plane, lasting_namespace(plane.api), tmp_path)
        plan = plan_of(account, "--controllers", "jobset", "--config", tmp_path / "config.yaml")
        assert plan["objects"] >= len(RUNNABLE) + 3
        assert (comings_and_goings(plan), plan["errors"], plan["warnings"]) == ([], [], [])
        assert {write["reconciling"]["name"] for write in plan["writes"]} == {"timed"}

        handover = Handover(plane, operator, fleet, "jobset", HOME)
        fleet.install()
        fleet.start("watch", "worker", "webhook")
        handover.await_waiting()
        operator.unregister_webhooks()
        handover.take_over()
        assert identities(plane.api, CHILDREN) == before

        see_through(for_us)
        ours = Workloads(plane.api)
        for_them += start_work(plane.api)
        handover.restart_operator()
        both = identities(plane.api, CHILDREN)
        lasting = {js.cluster.namespace for js in theirs.samples.values()}
        assert within(lasting, before) == within(lasting, both)
        print(f"{len(before)} children were taken over, and {len(both)} handed back.")
        operator.register_webhooks()
        handover.roll_back()
        for each in configurations(fleet.setup):
            plane.api.delete(each.kind, each.key)
        assert identities(plane.api, CHILDREN) == both

        theirs.go_on()
        ours.go_on()
        see_through(for_them)
        untouched = {js.cluster.namespace for w in (theirs, ours) for js in w.samples.values()}
        assert within(untouched, identities(plane.api, CHILDREN)) == within(untouched, both)
