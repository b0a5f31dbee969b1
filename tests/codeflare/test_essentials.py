"""The main scenarios, on one fleet, for `make test`. `make test-codeflare` runs them all."""

from tests.codeflare.scenarios.lifecycle import Lifecycle
from tests.codeflare.scenarios.pools import Pools
from tests.codeflare.scenarios.queueing import Policies, Queueing
from tests.codeflare.scenarios.quotas import Quotas
from tests.codeflare.scenarios.safety import Guard
from tests.codeflare.scenarios.scaling import Reuse
from tests.codeflare.scenarios.tenants import Tenants


class TestDefaults:
    defaults = Queueing.defaults
    user = Guard.user
    owner = Tenants.owner
    test_an_items_labels_override_its_pods = Lifecycle.test_an_items_labels_override_its_pods
    test_a_job_completes_and_stays = Lifecycle.test_a_job_completes_and_stays
    test_an_item_in_another_namespace_fails_the_wrapper = (
        Lifecycle.test_an_item_in_another_namespace_fails_the_wrapper
    )
    test_the_time_limit_fails_it = Lifecycle.test_the_time_limit_fails_it
    test_a_strangers_object_is_never_deleted = Lifecycle.test_a_strangers_object_is_never_deleted
    test_a_large_one_is_overtaken_until_a_node_comes = (
        Queueing.test_a_large_one_is_overtaken_until_a_node_comes
    )
    test_priority_goes_first_and_then_arrival = Queueing.test_priority_goes_first_and_then_arrival
    test_explain_gives_the_place_and_what_is_short = (
        Queueing.test_explain_gives_the_place_and_what_is_short
    )
    test_nobody_wraps_what_they_may_not_create = Guard.test_nobody_wraps_what_they_may_not_create
    test_g10_an_unchecked_wrapper_waits_until_it_is_approved = (
        Tenants.test_g10_an_unchecked_wrapper_waits_until_it_is_approved
    )
    test_a_deployment_runs_and_goes_with_its_wrapper = (
        Lifecycle.test_a_deployment_runs_and_goes_with_its_wrapper
    )


class TestPolicies:
    test_a_higher_priority_preempts = Policies.test_a_higher_priority_preempts


class TestQuotas:
    plant = Quotas.plant
    trees = Quotas.trees
    test_an_owner_displaces_a_borrower = Quotas.test_an_owner_displaces_a_borrower


class TestScaling:
    original = Reuse.original
    test_a_set_grows_and_shrinks_by_the_wrappers_share = (
        Reuse.test_a_set_grows_and_shrinks_by_the_wrappers_share
    )


class TestPools:
    server = Pools.server
    ocm = Pools.ocm
    test_a_pool_for_each_type = Pools.test_a_pool_for_each_type
