from tests.flyte.outages import OtherFailures, StoreFailures
from tests.flyte.scenarios import Scenarios
from tests.flyte.tenants import Tenants
from tests.flyte.traps import Traps


class TestScenarios(Scenarios):
    test_a_connectors_job_runs_and_is_deleted_with_its_action = (
        OtherFailures.test_a_job_is_kept_if_its_action_changes_as_it_is_created
    )


class TestTraps(Traps):
    pass


class TestFailures(StoreFailures, OtherFailures):
    pass


class TestTenants(Tenants):
    pass
