"""The main scenarios, on one fleet, for `make test`. `make test-ray` runs them all."""

import pytest
import yaml

from tests.ray.test_clusters import (
    test_a_cluster_becomes_ready_and_then_rests,
    test_a_new_image_replaces_pods_only_under_recreate,
    test_a_pod_whose_ray_exits_is_replaced_only_under_never,
    test_a_quota_shows_as_a_replica_failure_until_lifted,
    test_an_invalid_cluster_gets_an_event_and_no_children,
    test_redis_is_cleaned_once_the_head_is_gone,
    test_replicas_are_clamped_and_never_exceeded,
    test_suspension_takes_the_pods_and_leaves_the_service,
)
from tests.ray.test_exact import (
    test_g11_a_go_clients_spelling_replaces_no_pod_and_no_cluster,
    test_g11_a_typo_in_a_template_is_refused_by_name,
)
from tests.ray.test_jobs import (
    test_a_job_succeeds_and_its_cluster_stays,
    test_deleting_a_job_on_an_existing_cluster_stops_it,
    test_each_retry_has_a_new_cluster,
    test_http_mode_posts_once,
)
from tests.ray.test_services import (
    test_a_bad_serve_config_is_reported_and_the_old_one_goes_on_serving,
    test_a_service_goes_after_its_clusters,
    test_services_appear_once_the_applications_run,
    test_traffic_moves_only_to_a_cluster_that_has_a_pod_to_take_it,
)
from tests.ray.test_tenants import (
    test_g10_a_job_calls_only_the_head_pod_whatever_its_service_is_named,
    test_g10_what_goes_beyond_pods_needs_the_authors_own_rights,
    user,
)
from tests.test_docs import CHECKOUT

__all__ = [
    "test_a_bad_serve_config_is_reported_and_the_old_one_goes_on_serving",
    "test_a_cluster_becomes_ready_and_then_rests",
    "test_a_job_succeeds_and_its_cluster_stays",
    "test_a_new_image_replaces_pods_only_under_recreate",
    "test_a_pod_whose_ray_exits_is_replaced_only_under_never",
    "test_a_quota_shows_as_a_replica_failure_until_lifted",
    "test_a_service_goes_after_its_clusters",
    "test_an_invalid_cluster_gets_an_event_and_no_children",
    "test_deleting_a_job_on_an_existing_cluster_stops_it",
    "test_each_retry_has_a_new_cluster",
    "test_g10_a_job_calls_only_the_head_pod_whatever_its_service_is_named",
    "test_g10_what_goes_beyond_pods_needs_the_authors_own_rights",
    "test_g11_a_go_clients_spelling_replaces_no_pod_and_no_cluster",
    "test_g11_a_typo_in_a_template_is_refused_by_name",
    "test_http_mode_posts_once",
    "test_redis_is_cleaned_once_the_head_is_gone",
    "test_replicas_are_clamped_and_never_exceeded",
    "test_services_appear_once_the_applications_run",
    "test_suspension_takes_the_pods_and_leaves_the_service",
    "test_traffic_moves_only_to_a_cluster_that_has_a_pod_to_take_it",
    "user",
]


@pytest.fixture(scope="module")
def crds():
    return []


def test_the_example_runs(run):
    job = run(yaml.safe_load((CHECKOUT / "examples" / "rayjob.yaml").read_text()))
    job.report("SUCCEEDED")
    job.end_submitter()
    job.await_state("Complete", succeeded=1)
