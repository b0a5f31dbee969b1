import pytest

from tests.flyte.manifests import needs_upstream, upstream
from tests.flyte.scenarios import Scenarios
from tests.flyte.traps import Traps
from trimtab.controllers.flyte import TaskAction
from trimtab.kube.builtin import CustomResourceDefinition

pytestmark = [needs_upstream, pytest.mark.slow]


@pytest.fixture(scope="module")
def crd():
    return upstream("crds/flyte.org_taskactions.yaml")


class TestScenarios(Scenarios):
    def test_install_kept_the_crd(self, fleet, cluster, crd):
        live = cluster.get(CustomResourceDefinition, TaskAction.kind.resource)
        assert live["spec"]["versions"] == crd["spec"]["versions"]


class TestTraps(Traps):
    pass
