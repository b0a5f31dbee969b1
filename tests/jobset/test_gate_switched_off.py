"""A JobSet outlives the gate that it needs."""

import pytest

from tests.jobset.driver import Driver, script_pods
from tests.jobset.manifests import ALL_GATES, restarting_jobs
from tests.support.crds import remove_crd
from trimtab import Job, Pod, TerminalError
from trimtab.controllers.jobset import JobSet
from trimtab.testing import Harness, eventually


@pytest.mark.slow
def test_it_can_be_evicted_and_goes_on_once_the_gate_is_back(cluster):
    remove_crd(cluster.api, JobSet.kind)
    script_pods(cluster, run_seconds="3600")
    harness = Harness(cluster, "jobset", settings={"feature_gates": ALL_GATES})
    js = Driver(cluster, restarting_jobs())
    harness.settle()
    js.fail("w")
    harness.settle(until=lambda: js.count("w")["jobRestarts"] == [1, 0])

    harness = Harness(cluster, "jobset")

    def refused():
        with pytest.raises(TerminalError, match="gate RestartJob, which is off"):
            harness.reconcile("a")

    js.fail("w", index=1)
    eventually(lambda: Job.from_json(js.job("w", 1)).true_condition("Failed"))
    cluster.patch(JobSet, "a", {"spec": {"suspend": True}})
    refused()
    eventually(lambda: not any(job["status"].get("active") for job in cluster.list(Job)))
    refused()
    js.await_condition("Suspended", "SuspendedJobs")
    assert [each["active"] for each in js.status["replicatedJobsStatus"]] == [0, 0, 0]
    assert js.count("w")["jobRestarts"] == [1, 0]

    cluster.patch(JobSet, "a", {"spec": {"suspend": False}})
    harness = Harness(cluster, "jobset", settings={"feature_gates": ALL_GATES})
    harness.settle(until=lambda: len(cluster.list(Pod)) == 4 and js.count("w")["ready"] == 2)
    assert js.count("w")["jobRestarts"] == [1, 1]
