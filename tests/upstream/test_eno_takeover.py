"""From Eno's two programs to Trimtab and back, with every sample applied."""

import pytest

from tests.eno.driver import HOME
from tests.eno.manifests import needs_upstream
from tests.upstream.eno_operator import EnoOperator, eno_fleet, eno_plane
from tests.upstream.eno_samples import Samples
from tests.upstream.handover import Handover, trimtab
from trimtab import Pod
from trimtab.admission.registration import configurations
from trimtab.controllers.eno import ResourceSlice
from trimtab.testing import Cluster, eventually

pytestmark = [pytest.mark.slow, needs_upstream, pytest.mark.timeout(1200)]


def standing(samples):
    """What a synthesis or a write to an output would change, once all is at rest."""
    samples.snapshot()
    assert not Cluster(samples.cluster.api, HOME).list(Pod)
    about = (each["metadata"] for each in samples.outputs())
    versions = {each["uid"]: each["resourceVersion"] for each in about}
    return samples.syntheses(), samples.cluster.names(ResourceSlice), versions


def test_take_over_and_hand_back_with_no_resynthesis(tmp_path):
    with (
        eno_plane(tmp_path) as plane,
        EnoOperator(plane, tmp_path) as operator,
        eno_fleet(plane, tmp_path) as fleet,
    ):
        samples, handover = Samples(plane.api), Handover(plane, operator, fleet, "eno", HOME)
        operator.start().await_working()
        samples.apply()
        samples.scale(2)
        before = standing(samples)
        plan = trimtab(fleet, "plan")
        assert plan.returncode in (0, 1), plan.stdout + plan.stderr

        fleet.install()
        fleet.use_service_accounts()
        fleet.start("webhook", "watch", "worker")
        handover.await_waiting()
        handover.take_over()
        assert standing(samples) == before

        samples.scale(3)
        samples.rewrite("some-config", "other-config")
        eventually(lambda: not Cluster(plane.api, HOME).list(Pod))
        ours = standing(samples)
        changed = {name for name, uuids in ours[0].items() if uuids != before[0][name]}
        assert changed == {"go-synth-example", "minimal-example"}

        handover.restart_operator()
        handover.roll_back()
        for each in configurations(fleet.setup):
            plane.api.delete(each.kind, each.key)
        assert standing(samples) == ours
        samples.scale(4)
        samples.delete()
