"""The scenarios on our own manifests, under our CRD."""

import pytest

from tests.jobset import manifests
from tests.jobset.scenarios import Scenarios


@pytest.fixture
def sample():
    return manifests.ours


class TestScenarios(Scenarios):
    pass
