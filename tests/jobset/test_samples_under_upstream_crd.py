import pytest

from tests.jobset.manifests import needs_upstream, upstream_crd
from tests.jobset.samples import Samples
from trimtab.controllers.jobset import JobSet
from trimtab.install import install
from trimtab.kube.builtin import CustomResourceDefinition


@pytest.fixture(scope="module")
def crd():
    return upstream_crd()


@pytest.mark.slow
@needs_upstream
class TestSamples(Samples):
    def test_install_keeps_the_crd(self, fleet, cluster, crd):
        (line,) = install(cluster.api, fleet.setup, crds_only=True)
        assert line.endswith("kept: someone else installed it")
        live = cluster.get(CustomResourceDefinition, JobSet.kind.resource)
        assert live["spec"]["versions"] == crd["spec"]["versions"]
