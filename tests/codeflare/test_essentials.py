"""A few of the scenarios, for `make test`."""

from tests.codeflare.scenarios import lifecycle, queueing, quotas, safety, scaling, tenants


class TestDefaults:
    defaults, user = queueing.Queueing.defaults, safety.Guard.user
    test_labels = lifecycle.Lifecycle.test_s03_an_items_labels_override_its_pods
    test_strangers = lifecycle.Lifecycle.test_t665_review_a_strangers_object_is_never_deleted
    test_order = queueing.Queueing.test_s10_priority_goes_first_and_then_arrival
    test_explain = queueing.Queueing.test_explain_gives_the_place_and_what_is_short
    test_guard = safety.Guard.test_s28_nobody_wraps_what_they_may_not_create
    owner = tenants.Tenants.owner
    test_g10 = tenants.Tenants.test_g10_an_unchecked_wrapper_waits_until_it_is_approved


class TestQuotas:
    plant, trees = quotas.Quotas.plant, quotas.Quotas.trees
    test_reclaiming = quotas.Quotas.test_s23_t556_an_owner_displaces_a_borrower


class TestScaling:
    original = scaling.Reuse.original
    test_reuse = scaling.Reuse.test_s24_a_set_grows_and_shrinks_by_the_wrappers_share
