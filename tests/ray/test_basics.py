"""The few scenarios that `make test` has time for. `make test-ray` runs them all."""

import pytest
import yaml

from tests.ray.test_clusters import test_1_to_4_a_cluster_becomes_ready_and_then_rests
from tests.ray.test_exact import (
    test_g11_a_go_clients_spelling_replaces_no_pod_and_no_cluster,
    test_g11_a_typo_in_a_template_is_refused_by_name,
)
from tests.ray.test_jobs import test_22_http_mode_posts_once
from tests.ray.test_services import test_26_and_27_services_appear_once_the_applications_run
from tests.ray.test_tenants import (
    test_g10_a_job_calls_only_the_head_pod_whatever_its_service_is_named,
    test_g10_what_goes_beyond_pods_needs_the_authors_own_rights,
    user,
)
from tests.test_docs import CHECKOUT

__all__ = [
    "test_1_to_4_a_cluster_becomes_ready_and_then_rests",
    "test_22_http_mode_posts_once",
    "test_26_and_27_services_appear_once_the_applications_run",
    "test_g10_a_job_calls_only_the_head_pod_whatever_its_service_is_named",
    "test_g10_what_goes_beyond_pods_needs_the_authors_own_rights",
    "test_g11_a_go_clients_spelling_replaces_no_pod_and_no_cluster",
    "test_g11_a_typo_in_a_template_is_refused_by_name",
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
