"""Trimtab applies part of the samples' output, and Eno's reconciler applies the rest."""

import pytest

from tests.eno.driver import HOME
from tests.eno.manifests import needs_upstream
from tests.upstream.eno_operator import eno_fleet, eno_plane, eno_program
from tests.upstream.eno_samples import PATIENCE, Samples
from trimtab import ConfigMap, Deployment
from trimtab.testing import eventually

pytestmark = [pytest.mark.slow, needs_upstream, pytest.mark.timeout(1200)]


def test_two_reconcilers_split_the_output_by_kind(tmp_path):
    ours = {
        "resource_filter": "self.kind != 'Deployment'",
        "leader_election": {"names": ["eno-controller"], "namespace": HOME},
    }
    theirs = ["--resource-filter=self.kind == 'Deployment'"]
    with (
        eno_plane(tmp_path) as plane,
        eno_fleet(plane, tmp_path, **ours) as fleet,
        eno_program("eno-reconciler", theirs, plane, tmp_path) as reconciler,
    ):
        fleet.install()
        fleet.use_service_accounts()
        fleet.start("webhook", "watch", "worker")
        fleet.await_serving()
        samples = Samples(plane.api)
        samples.create()
        eventually(lambda: all(done for done, _ in samples.syntheses().values()), PATIENCE)
        fleet.await_idle("eno")
        assert samples.cluster.exists(ConfigMap, "some-config")
        assert samples.cluster.list(Deployment) == []

        reconciler.start().await_working()
        samples.await_ready()
        samples.scale(2)
        samples.delete()
        eventually(lambda: samples.cluster.list(Deployment) == [])
        assert not samples.cluster.exists(ConfigMap, "some-config")
