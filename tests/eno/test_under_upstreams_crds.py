"""The scenarios and traps under upstream's CRDs, on its samples, with the real installer."""

import pytest

from tests.eno import manifests
from tests.eno.scenarios import Scenarios, ScenariosWithSettings
from tests.eno.traps import Traps

pytestmark = [pytest.mark.slow, manifests.needs_upstream]


@pytest.fixture(scope="module")
def crds():
    return manifests.upstream_crds()


@pytest.fixture(scope="module")
def executor():
    return {}


@pytest.fixture
def sample():
    return manifests.upstream_sample


class TestAll(ScenariosWithSettings, Traps, Scenarios):
    pass
