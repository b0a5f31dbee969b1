"""Import these into a module to run them under its `crds` and `samples`."""

from tests.codeflare.scenarios import lifecycle, pools, queueing, quotas, safety, scaling, tenants


class TestLifecycle(lifecycle.Lifecycle):
    pass


class TestQueueing(queueing.Queueing):
    pass


class TestGuard(safety.Guard):
    pass


class TestTenants(tenants.Tenants):
    pass


class TestRestarts(lifecycle.Restarts, queueing.Crowding):
    pass


class TestPolicies(queueing.Policies):
    pass


class TestQuotas(quotas.Quotas):
    pass


class TestReuse(scaling.Reuse):
    pass


class TestDuplicate(scaling.Duplicate):
    pass


class TestPools(pools.Pools):
    pass


class TestConfiguration(safety.Configuration):
    pass
