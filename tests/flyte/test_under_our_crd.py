from tests.flyte.outages import OtherTroubles, StoreTroubles
from tests.flyte.scenarios import Scenarios
from tests.flyte.tenants import Tenants
from tests.flyte.traps import Traps


class TestScenarios(Scenarios):
    pass


class TestTraps(Traps):
    pass


class TestTroubles(StoreTroubles, OtherTroubles):
    pass


class TestTenants(Tenants):
    pass
