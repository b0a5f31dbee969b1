"""The scenarios and traps on our own manifests, under our CRDs."""

import pytest

from tests.eno.scenarios import Scenarios, ScenariosWithSettings
from tests.eno.traps import Traps

pytestmark = pytest.mark.slow


class TestAll(ScenariosWithSettings, Traps, Scenarios):
    pass
