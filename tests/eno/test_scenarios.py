"""The scenarios and traps on our own manifests, under our CRDs."""

import pytest

from tests.eno.scenarios import Scenarios, ScenariosWithSettings
from tests.eno.traps import Traps


class TestScenarios(Scenarios):
    pass


@pytest.mark.slow
class TestTraps(Traps):
    pass


@pytest.mark.slow
class TestWithSettings(ScenariosWithSettings):
    pass
