"""The scenarios on upstream's samples, unchanged, and the samples that no scenario uses."""

import pytest

from tests.jobset import manifests
from tests.jobset.driver import script_pods
from tests.jobset.scenarios import Scenarios, refusal


class Samples(Scenarios):
    @pytest.fixture
    def sample(self):
        return manifests.upstream

    def test_resnet_completes(self, run, sample, cluster):
        script_pods(cluster, run_seconds="0")
        run(sample("resnet")).await_condition("Completed", "AllJobsCompleted")

    def test_a_restart_that_ignores_the_maximum_is_not_counted(self, run, sample):
        js = run(sample("restartjobsetandignoremaxrestarts-action"))
        js.fail("leader")
        js.fail("workers", attempt=1)
        js.job("leader", attempt=2)
        assert (js.status["restarts"], js.status["restartsCountTowardsMax"]) == (2, 1)

    def test_in_place_restart_is_refused(self, run, sample):
        message = refusal(lambda: run(sample("jobset-sidecar-container-mode")))
        assert "InPlaceRestart needs the alpha gate" in message
